#pragma once

#include <vector>

#include "lifter/flow/program.hpp"

namespace podlift::lifter {

// A compiler's time grows with the square of a function's length, so a longer routine is written in parts.
inline constexpr std::size_t longest_whole_routine = 4000;

// What becomes one C++ function.
struct Part {
    std::set<Address> ways_in;        // each belongs to one part only
    std::set<Address> body;           // a tail that several parts share is in each
    std::optional<X87Depth> fast_x87; // the stack that it finds and needs, if it may use the fast model
};

// Just one if the routine stays whole.
std::vector<Part> parts_of(const Program& program, const Function& function);

} // namespace podlift::lifter
