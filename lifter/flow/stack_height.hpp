#pragma once

#include "lifter/flow/program.hpp"

namespace podlift::lifter {

// Follows esp through each function, and sets `may_be_passed` and `expected_pops` of its calls.
// Both are forecasts. A wrong one makes a port slower, or a made-up callback useless, but no result wrong.
void analyse_stack_heights(Program& program);

} // namespace podlift::lifter
