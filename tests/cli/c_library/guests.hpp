#pragma once

#include <string>

#include "tests/support/podlift.hpp"

namespace podlift::testing {

// Makes guest.dll from NASM text, where `|` also ends a line. It exports its globals, and imports these names from a
// DLL called `library`. `slot(NAME)` is an import's slot.
void link_dll(const Workspace& here, const Words& imports, const std::string& code,
              const std::string& library = "MSVCRT.dll");

// Makes guest.so from such text.
void link_so(const Workspace& here, const std::string& code);

// Writes port/main.cpp round these statements, which have a Process called `process`, builds the port by its own
// CMakeLists.txt, and gives what the program prints.
std::string run_port(const Workspace& here, const std::string& statements);

} // namespace podlift::testing
