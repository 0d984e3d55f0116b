#pragma once

#include "harness/subject/case_source.hpp"
#include "harness/tools/shrink/shrink.hpp"

namespace podlift::harness {

// Makes a case of an entry's Lua smaller by lowering and dropping the numbers that the Lua draws, so that it stays one
// which `inputs` could have given. `make` gives the case for the list, and notes its draws there. It may throw Error.
Shrinkage shrink_by_choices(Case& failing, ChoiceList& list, const std::function<Case()>& make,
                            const ShrinkJudge& judge, const ShrinkLimits& limits);

} // namespace podlift::harness
