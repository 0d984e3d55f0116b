#pragma once

#include <string>

#include "lifter/emit/port_sources.hpp"

namespace podlift::lifter {

// The first only names the library, and is the user's to add to. It includes the second, which says how to build.
inline constexpr auto cmake_lists_name = "CMakeLists.txt";
inline constexpr auto cmake_rules_name = "port.cmake";

// Those two files, for the port of this name.
Sources build_files(const std::string& port);

// A CMakeLists.txt that its user has edited, with the line that includes the rules if it lacks that.
std::string with_cmake_rules(const std::string& text);

} // namespace podlift::lifter
