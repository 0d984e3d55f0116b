#pragma once

#include <string>
#include <vector>

#include "lifter/image/image.hpp"
#include "lifter/manifest/manifest.hpp"

namespace podlift::lifter {

struct CheckResult {
    std::string what;
    bool passed = false;
    std::string found; // if it failed, what the file has instead
};

// This says which build a file is, as far as the manifest's [binary] table can tell.
struct Identity {
    enum class Kind {
        expected, // it has the manifest's sha256; or the manifest gives none, and no check or other build objects
        patched,  // it has that sha256 once `patches` are undone
        other,    // it is the [[binary.other_build]] called `build`
        unknown,
    };
    Kind kind = Kind::unknown;
    std::string build; // the build's name, if the manifest gives one
    std::vector<std::string> patches;
    std::vector<CheckResult> checks; // one for each [[binary.check]], in order
};

Identity identify(const Manifest& manifest, const Image& image);

// Whether the `size` bytes at the entry's address have its `sha256`. True if it gives none.
bool has_expected_bytes(const RoutineEntry& entry, const Image& image);

} // namespace podlift::lifter
