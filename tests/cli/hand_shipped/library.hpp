#pragma once

#include <string>

#include "tests/support/podlift.hpp"

namespace podlift::testing {

// The block of docs/hand-ports.md that holds these words.
std::string documented(const std::string& words);

// Writes a.so, routines.toml, and hand ports in C, C++ and Rust for three routines and two imports.
void write_library(const Workspace& here);

// Throws, with the output, unless the command succeeded.
Ran required(Ran ran);

} // namespace podlift::testing
