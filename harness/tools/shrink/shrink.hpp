#pragma once

#include <functional>

#include "harness/engines/environment.hpp"
#include "harness/inputs/draft/choices.hpp"

namespace podlift::harness {

struct CaseSize {
    u64 calls = 0;
    u64 steps = 0;
    u64 nonzero_bytes = 0; // of general registers, of patches, and of the junk that fills regions

    auto operator<=>(const CaseSize&) const = default;
};

CaseSize size_of(Case& start, u64 steps);

struct Shrinkage {
    CaseSize before, after;
};

// Runs a case, for at most about `step_limit` instructions.
struct ShrinkTrial {
    bool fails_alike = false;
    u64 steps = 0; // that it took
};
using ShrinkJudge = std::function<ShrinkTrial(const Case& smaller, u64 step_limit)>;

struct ShrinkLimits {
    u64 budget = 0; // of one call
    u64 trials = 3'000;
    u64 steps = 4'000'000; // of all trials
};

// Makes the case smaller for as long as the judge finds that it fails alike. It runs guest code on Unicorn.
Shrinkage shrink(const Environment& environment, Case& failing, const ShrinkJudge& judge, const ShrinkLimits& limits);

// Makes a case of an entry's Lua smaller by lowering and dropping the numbers that the Lua draws, so that it stays one
// which `inputs` could have given. `make` gives the case for the list, and notes its draws there. It may throw Error.
Shrinkage shrink_by_choices(Case& failing, ChoiceList& list, const std::function<Case()>& make,
                            const ShrinkJudge& judge, const ShrinkLimits& limits);

} // namespace podlift::harness
