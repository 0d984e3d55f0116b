#pragma once

#include "lifter/flow/program.hpp"

namespace podlift::lifter {

// Finds each function's use of the x87 stack, and whether it may use the fast model.
void analyse_x87_depth(Program& program);

// The height of the stack before each instruction, counted from that at entry. Empty unless it is fast_x87 and fixed.
using X87Heights = std::map<Address, int>;
X87Heights x87_heights(const Program& program, const Function& function);

} // namespace podlift::lifter
