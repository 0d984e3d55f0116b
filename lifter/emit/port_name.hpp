#pragma once

#include <filesystem>
#include <string>

// A port's name is that of a C++ namespace, a CMake target, a header, a Rust crate, and the prefix of its C functions.
namespace podlift::lifter {

inline constexpr auto default_port_name = "port";

// Throws Error, with the reason, unless the name can be all of those.
void check_port_name(const std::string& name);

// The name with which the port in this folder was lifted; the default if its files do not tell.
std::string name_of_port(const std::filesystem::path& folder);

} // namespace podlift::lifter
