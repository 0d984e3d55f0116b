#pragma once

#include "lifter/flow/program.hpp"

namespace podlift::lifter {

// Finds each function's use of the x87 stack, and whether it may use the fast model.
void analyse_x87_depth(Program& program);

} // namespace podlift::lifter
