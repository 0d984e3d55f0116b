#pragma once

#include "lifter/match/pairs.hpp"

namespace podlift::lifter::match {

// Pairs all routines of the two builds, from the surest evidence to the least sure, and leaves the doubtful alone.
void pair_routines(Pairs& pairs);

} // namespace podlift::lifter::match
