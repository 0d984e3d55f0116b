#pragma once

#include <span>

#include "harness/subject/routine_trial.hpp"
#include "harness/tools/fuzz/campaign.hpp"
#include "harness/tools/fuzz/judgement.hpp"

namespace podlift::harness {

// Cases that a verdict rests on: those of this source from index 0 up to `count`.
struct CaseRange {
    const ListedRoutine* routine = nullptr; // where they start
    CaseOptions source;
    u64 count = 0;
    u64 patience = 1; // multiplies the time that the port is allowed
};

// Runs such cases again, on a build that has more to do for them.
struct Rerun : RoutineTrial {
    Rerun(const Subject& subject, const CaseRange& range, const BuiltPort& built)
        : RoutineTrial(subject, *range.routine, built, OracleKind::unicorn),
          source(subject, *range.routine, range.source) {
        rules.accepted_undefined = &subject.manifest().accepted_undefined;
        rules.patience = 2 * range.patience;
    }

    CaseSource source;
};

// Takes a `match` back if the user's port as a whole does not build, or its image is not the binary's.
// A mismatch stays. `built` is the port's optimised build.
void check_whole_port(const TestedPort& port, const BuiltPort& built, Verdict& verdict,
                      std::vector<std::string>& reasons);

// How a program that uses the port may differ from what was tested. `control_word` overrides the entry's.
std::vector<lifter::Assumption> port_assumptions(const Subject& subject, const ListedRoutine& routine,
                                                 const TestedPort& port, std::optional<u16> control_word);

// Does both. It also takes a `match` back if the cases have not tested all of the user's port that the routine depends
// on.
void check_users_port(const Subject& subject, const ListedRoutine& routine, const TestedPort& port,
                      const BuiltPort& built, std::span<const CaseRange> cases, RoutineReport& report);

// Makes the verdict `inconclusive` if the routine can reach a statement that the user has changed, and none of the
// cases that count has run it.
void check_edit_coverage(const Subject& subject, const ListedRoutine& routine, const TestedPort& port,
                         const BuiltPort& built, std::span<const CaseRange> cases, RoutineReport& report);

// An edit may read a flag that an earlier statement does not compute, and be right in these cases only by luck.
// This runs them again with other values in the dropped flags. If one then differs, the verdict is inconclusive.
void check_dropped_flags(const Subject& subject, const TestedPort& port, std::span<const CaseRange> cases,
                         RoutineReport& report);

} // namespace podlift::harness
