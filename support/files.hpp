#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace podlift {

inline constexpr std::size_t max_file_size = std::size_t{256} << 20;

// Throws Error if the file cannot be read or is larger than `limit`.
std::string read_file(const std::filesystem::path& path, std::size_t limit = max_file_size);

// Replaces the file whole or not at all, and makes its folder. Throws Error, also for a protected input.
void write_file(const std::filesystem::path& path, std::string_view contents);

// The folder beside the program that holds runtime/, x87/, pod/ and routines.toml.
std::filesystem::path data_dir();

} // namespace podlift
