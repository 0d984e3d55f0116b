#pragma once

#include <vector>

#include "lifter/flow/program.hpp"

namespace podlift::lifter {

// What becomes one C++ function. A long routine is written in several.
struct Part {
    std::set<Address> ways_in;              // each belongs to one part only
    std::set<Address> body;                 // a tail that several parts share is in each
    std::optional<X87Depth> fast_x87;       // the stack that it finds and needs, if it may use the fast model
    std::map<Address, X87Depth> x87_guards; // what that model must have there, if its depth differs by path
};

// Just one if the routine stays whole.
std::vector<Part> parts_of(const Program& program, const Function& function);

} // namespace podlift::lifter
