#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "lifter/emit/hand_ports.hpp"

// The text with which CMake and Cargo build a port's hand ports.
namespace podlift::lifter {

// One of the user's files.
struct HandPortUnit {
    std::string name; // an identifier
    HandLanguage language = HandLanguage::c;
    std::string path;              // relative to the port's folder
    std::set<std::string> symbols; // as the file has them

    // What the compiler is given, relative to the port's folder.
    std::string compiled_file() const;
};

// Each symbol gets `prefix` in front of it.
void add_hand_port_builds(std::map<std::string, std::string>& sources, const std::vector<HandPortUnit>& units,
                          const std::string& prefix);

} // namespace podlift::lifter
