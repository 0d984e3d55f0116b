#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <set>
#include <string>

#include "lifter/emit/function_text.hpp"
#include "lifter/emit/hand_ports.hpp"

namespace podlift::lifter {

// File contents by path within a port's folder.
using Sources = std::map<std::string, std::string>;

struct PortOptions {
    // Named routines in one file. More compile sooner; one recompiles least after an edit.
    std::size_t routines_per_file = 1;
    Annotator annotate;
    std::string name = "port"; // of the namespace and the library
    // For a folder that has routines already: the identifiers of those, and the paths that no new file may have.
    std::set<std::string> users_functions = {}, users_files = {};
    bool replaces_routines = true;                // with their hand ports; imports have theirs either way
    HandPortFiles hand_ports = {};                // Subject fills it in
    ControlWords control_words = {};              // and this too
    std::optional<u16> further_control_word = {}; // Every routine is compiled for it as well.
};

struct Port {
    Sources sources;
    std::vector<Trap> traps; // ascending
    std::shared_ptr<const Names> names;
    std::map<Address, std::size_t> text_hashes; // of each function
};

// The code of a port: port.hpp, port.cpp, routines/, and the runtime/ and x87/ that they need.
Port emit_port(const Image& image, const Program& program, const std::vector<NamedEntry>& routines,
               const std::map<std::string, Address>& globals, const PortOptions& options = {});

bool is_cpp_file(const std::filesystem::path& path);

// Every C++ file but main.cpp of a folder that `lift` wrote and its user may have edited. Hidden folders, build folders
// and the typed interface, which only a host program uses, are left out. Throws Error if it is no port.
Sources read_port(const std::filesystem::path& folder);

} // namespace podlift::lifter
