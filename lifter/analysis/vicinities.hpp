#pragma once

#include "lifter/flow/program.hpp"

namespace podlift::lifter {

// Several reads, or several writes, that follow one another at small distances above one address.
struct Vicinity {
    Register base;
    int offset = 0; // The address is this much above the register, before the first of them.
    bool is_written = false;
};

// Each key is the instruction with a first access. A function has one vicinity at a time for reads, and one for writes.
std::multimap<Address, Vicinity> vicinities_in(const Program& program, const Function& function);

} // namespace podlift::lifter
