#pragma once

#include <filesystem>
#include <vector>

#include "lifter/manifest/manifest.hpp"

// These functions list the user's files that a command compiles. Each list has the same order on any machine.
// What a file includes is read from its text, whatever the conditions around it, so no compiler is needed.
namespace podlift::harness {

// Lists the sources of a port, and all that they include. Throws Error if the folder holds no port.
std::vector<std::filesystem::path> port_files(const std::filesystem::path& folder);

// Lists the given hand ports and those of the manifest, and all that they include. Missing files are left out.
std::vector<std::filesystem::path> hand_port_files(const std::vector<std::filesystem::path>& given,
                                                   const lifter::Manifest& manifest);

} // namespace podlift::harness
