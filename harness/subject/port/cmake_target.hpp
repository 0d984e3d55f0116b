#pragma once

#include <filesystem>
#include <set>
#include <string>

#include "support/process.hpp"

namespace podlift::harness {

// What a port's CMakeLists.txt adds to its library in plain words. Whatever depends on a condition or on a
// variable is left out.
struct CmakeTarget {
    std::set<std::string> sources; // relative to the port's folder
    Command flags;                 // -I and -D
};

CmakeTarget read_cmake_target(const std::string& cmake_lists, const std::string& library,
                              const std::filesystem::path& folder);

} // namespace podlift::harness
