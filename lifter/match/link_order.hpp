#pragma once

#include "lifter/match/pairs.hpp"

namespace podlift::lifter::match {

// The unpaired routines between two pairs that are neighbours in both builds, in the old build's direction.
struct Gap {
    std::vector<const SurveyedRoutine*> before, after;
};

// Only where several pairs in a row show that the order was kept, or reversed.
std::vector<Gap> find_gaps(const Pairs& pairs);

// A paired routine that has left the order which its neighbours keep, with the routines that now lie where it was.
struct Stray {
    const SurveyedRoutine* routine = nullptr;
    std::vector<const SurveyedRoutine*> in_its_place;
};

std::vector<Stray> find_strays(const Pairs& pairs, Side side);

// Pairs identical routines by their place in a gap.
void pair_by_order(Pairs& pairs);

} // namespace podlift::lifter::match
