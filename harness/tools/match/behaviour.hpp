#pragma once

#include "harness/compare/verdict.hpp"
#include "harness/subject/case_source.hpp"
#include "harness/tools/match/translation.hpp"

namespace podlift::harness {

// The instructions at which the two builds' runs first parted.
struct Parting {
    Address before = 0, after = 0;
};

// Whether a routine does the same in two builds.
struct Behaviour {
    Verdict verdict = Verdict::skipped;
    std::string reason; // for any verdict but match and mismatch
    u64 cases = 0;      // if it differs, the last of them did
    u64 returned = 0;   // in both builds
    BuildDifference difference;
    std::optional<Parting> parting; // in that case, if one was seen
};

// A routine in one build.
struct BuildRoutine {
    const Subject& subject;
    const ListedRoutine& routine;
};

// Runs the same cases on both builds under Unicorn, in a worker, up to the first that differs.
Behaviour compare_builds(const BuildRoutine& before, const BuildRoutine& after, const lifter::match::Matcher& matcher,
                         const CaseOptions& options, std::optional<u64> cases);

} // namespace podlift::harness
