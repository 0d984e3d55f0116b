#pragma once

#include <filesystem>
#include <string>

// These functions decide which files this run may write. `write_file` asks before each one, and commands ask before
// they start their work.
namespace podlift {

// No output may replace this file from now on, by any path or link. `what` names it in the refusal: "the manifest".
void protect_input(const std::filesystem::path& path, const std::string& what);

// These throw Error if the path is a protected input, or cannot be written or made.
void check_output_file(const std::filesystem::path& path);
void check_output_folder(const std::filesystem::path& path);

// The absolute path that a write reaches, through any links, whether or not something is there yet.
std::filesystem::path destination_of(const std::filesystem::path& path);

// A device or a pipe, such as /dev/stdout. It is written in place, and holds nothing that could be lost.
bool is_stream(const std::filesystem::path& path);

} // namespace podlift
