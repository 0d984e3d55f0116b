#pragma once

#include "lifter/match/similarity.hpp"

namespace podlift::lifter::match {

// Parts the pairs that link order or callers speak against, and notes their candidates.
void part_doubtful(Pairs& pairs, Similarity& similarity);

} // namespace podlift::lifter::match
