#pragma once

#include <optional>
#include <string_view>

#include "lifter/image/builder.hpp"

// The LE and LX files of DOS extenders, as IBM's "32-bit Linear Executable Module Format" lays them out.
namespace podlift::lifter {

struct LinearPlace {
    u64 stub = 0;   // the DOS header that leads to it, from which the offset of its pages counts
    u64 header = 0; // from which its other offsets count
};

// It may lie behind an extender that was bound to it. A PE or ELF file has none, whatever it holds as data.
std::optional<LinearPlace> find_linear_executable(std::string_view file);

void load_linear_executable(ImageBuilder& builder, LinearPlace place);

} // namespace podlift::lifter
