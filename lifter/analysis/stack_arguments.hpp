#pragma once

#include "lifter/flow/program.hpp"

namespace podlift::lifter {

// How many dwords every known call of this import has put on the stack for it; 0 if there is no such call.
// It errs on the low side, since what lies above the arguments is the caller's own business.
u32 count_stack_arguments(const Program& program, Address import);

} // namespace podlift::lifter
