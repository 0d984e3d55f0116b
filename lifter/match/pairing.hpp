#pragma once

#include "lifter/match/similarity.hpp"

namespace podlift::lifter::match {

// Pairs all routines of the two builds, from the surest evidence to the least sure, and leaves the doubtful alone.
void pair_routines(Pairs& pairs);

// Parts the pairs that link order or callers speak against, and notes their candidates.
void part_doubtful(Pairs& pairs, Similarity& similarity);

} // namespace podlift::lifter::match
