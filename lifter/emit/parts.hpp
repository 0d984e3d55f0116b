#pragma once

#include <vector>

#include "lifter/flow/program.hpp"

namespace podlift::lifter {

// A compiler's time grows with the square of a function's length, so a longer routine is written in parts.
inline constexpr std::size_t longest_whole_routine = 1000;

// The lowest address of each part. A part takes the routine's instructions from there up to the next part.
// Empty if the routine stays whole.
std::vector<Address> cut_into_parts(const Program& program, const Function& function);

} // namespace podlift::lifter
