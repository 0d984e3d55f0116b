#pragma once

#include <unordered_map>
#include <unordered_set>

#include "lifter/match/code.hpp"

namespace podlift::lifter::match {

// Where a build's routines begin, as far as its code alone shows.
struct Survey {
    std::unordered_set<Address> entries;
    std::unordered_set<Address> called;                       // those of the entries that a call names
    std::unordered_set<Address> jumped_to;                    // those that a jump names
    std::vector<Address> branch_targets;                      // of conditional branches, ascending
    std::unordered_set<Address> dead_ends;                    // calls that never come back
    std::unordered_map<Address, std::vector<Address>> tables; // the targets of an indirect jump, in their order
};

// Follows calls from the entry point, and then from each stretch of code that nothing has reached.
Survey survey(Code& code);

} // namespace podlift::lifter::match
