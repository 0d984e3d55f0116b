#pragma once

#include <map>
#include <string>

#include "lifter/emit/function_text.hpp"

namespace podlift::lifter {

// File contents by path within a port's folder.
using Sources = std::map<std::string, std::string>;

struct PortOptions {
    // Named routines in one file. More compile sooner; one recompiles least after an edit.
    std::size_t routines_per_file = 1;
    Annotator annotate;
    std::string name = "port"; // of the namespace and the library
};

struct Port {
    Sources sources;
    std::vector<Trap> traps; // ascending
};

// The code of a port: port.hpp, port.cpp, routines/, and the runtime/ and x87/ that they need.
Port emit_port(const Image& image, const Program& program, const std::vector<NamedEntry>& routines,
               const std::map<std::string, Address>& globals, const PortOptions& options = {});

// Every C++ file but main.cpp of a folder that `lift` wrote and its user may have edited. Hidden folders and CMake's
// build folders are left out. Throws Error if it is no port.
Sources read_port(const std::filesystem::path& folder);

} // namespace podlift::lifter
