#pragma once

#include "harness/inputs/draft/draft.hpp"
#include "harness/inputs/lua/sandbox.hpp"

// `eax = 1` only sets a variable of Lua, and leaves junk in the register. These catch that slip, and still allow a
// variable such as `dx` that is meant as one.
namespace podlift::harness::lua {

// Call it once the manifest's globals are defined, and before any script runs.
void watch_register_variables(Sandbox& sandbox);

// Call it at the end of a case. Throws Error, with the file and line, if a variable has the name of a register that
// the case has not assigned, and either that is a whole register or nothing has read the variable.
void check_register_variables(const Sandbox& sandbox, const Draft& draft);

} // namespace podlift::harness::lua
