#pragma once

#include <filesystem>
#include <vector>

#include "cli/command.hpp"
#include "lifter/manifest/manifest.hpp"

// The user's files that a command compiles. Each list has the same order on any machine.
// What a file includes is read from its text, whatever the conditions around it, so no compiler is needed.
namespace podlift::cli {

// The sources of a port, and all that they include. Throws Error if the folder holds no port.
std::vector<std::filesystem::path> port_files(const std::filesystem::path& folder);

// The hand ports of --hand and of the manifest, and all that they include. Missing files are left out.
std::vector<std::filesystem::path> hand_port_files(const Arguments& arguments, const lifter::Manifest& manifest);

} // namespace podlift::cli
