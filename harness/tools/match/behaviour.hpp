#pragma once

#include "harness/subject/case_source.hpp"
#include "harness/tools/match/translation.hpp"

namespace podlift::harness {

// Whether a routine does the same in two builds.
struct Behaviour {
    enum class Verdict { same, differs, inconclusive, error, skipped };
    Verdict verdict = Verdict::skipped;
    std::string reason; // for the last three
    u64 cases = 0;      // if it differs, the last of them did
    u64 returned = 0;   // in both builds
    BuildDifference difference;
    // The instructions at which the two runs of that case first parted, if any did.
    std::optional<Address> old_address, new_address;
};

const char* name_of(Behaviour::Verdict verdict);

// A routine in one build.
struct BuildRoutine {
    const Subject& subject;
    const ListedRoutine& routine;
};

// Runs the same cases on both builds under Unicorn, in a worker, up to the first that differs.
Behaviour compare_builds(const BuildRoutine& before, const BuildRoutine& after, const lifter::match::Matcher& matcher,
                         const CaseOptions& options, std::optional<u64> cases);

} // namespace podlift::harness
