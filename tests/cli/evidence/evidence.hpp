#pragma once

#include <string>
#include <vector>

#include "tests/support/guest.hpp"

namespace podlift::testing {

// The texts of the assumptions of one kind in a routine's report, a line each.
std::string assumed(const nlohmann::json& routine, const std::string& kind);

// Assembles NASM text, where `|` also ends a line, and links it with these further arguments.
void link_elf(const Workspace& here, const std::string& output, std::string code, const Words& arguments = {});

// Writes port/main.cpp round these statements, which have a Process called `process`, and runs the built program.
Ran run_shipped(const Workspace& here, const std::string& statements);

} // namespace podlift::testing
