#pragma once

#include "lifter/decode/instruction.hpp"
#include "lifter/image/image.hpp"

namespace podlift::lifter {

// What limits the one value that a computed target depends on.
enum class IndexKind { none, compared, masked, open };

struct TargetSample {
    std::optional<Address> target;
    std::optional<Address> slot; // the last dword read from the image on the way
    IndexKind index = IndexKind::none;
    u32 last_index = 0;
};

// Works backwards from the transfer `path[0]` to the constants and tables behind its target, and evaluates it with
// `index` for the value that is not known.
TargetSample sample_target(const Image& image, const std::vector<const Instruction*>& path, u32 index);

} // namespace podlift::lifter
