#pragma once

#include "lifter/match/pairs.hpp"

namespace podlift::lifter::match {

// The unpaired routines between two pairs that are neighbours in both builds, in the old build's direction.
struct Gap {
    std::vector<const Routine*> before, after;
};

// Only where several pairs in a row show that the order was kept, or reversed.
std::vector<Gap> find_gaps(const Pairs& pairs);

// Pairs identical routines by their place in a gap.
void pair_by_order(Pairs& pairs);

} // namespace podlift::lifter::match
