#include "harness/tools/fuzz/scouting.hpp"

#include <algorithm>

#include "lifter/analysis/undefined_flags.hpp"

namespace podlift::harness {
namespace {

constexpr u64 cases_always_scouted = 1000;

bool is_about_the_path(const lifter::Expectation& expectation) {
    return expectation.kind == lifter::Expectation::Kind::reached;
}

} // namespace

Scouting::Scouting(const Subject& subject, const ListedRoutine& routine, OracleKind oracle)
    : is_always_needed_(oracle != OracleKind::native || std::ranges::any_of(routine.entry->expect, is_about_the_path)),
      unreached_(subject.program().own_instructions(*routine.address)) {
    unreached_.merge(subject.program().callee_instructions(*routine.address));
    // Reaching every instruction does not settle this: it can depend on the way there, or on a count.
    is_always_needed_ =
        is_always_needed_ || lifter::may_use_undefined(lifter::find_blocks(subject.program(), unreached_));
}

Finding Scouting::run(Trial& trial, const Case& start, const TrialRules& rules) {
    if (!is_always_needed_ && unreached_.empty() && scouted_ >= cases_always_scouted) {
        trial.oracle.is_scouted = false;
        Finding finding = trial.run(start, rules);
        trial.oracle.is_scouted = true;
        if (finding.kind == Finding::Kind::agreed) {
            ++agreed_alone_;
            return finding;
        }
        is_always_needed_ = ++run_again_ > agreed_alone_ + 16; // it does not pay
    }
    Finding finding = trial.run(start, rules);
    if (!is_always_needed_) note(finding, trial.oracle);
    return finding;
}

void Scouting::note(const Finding& scouted, Oracle& oracle) {
    ++scouted_;
    for (const Address address : oracle.path().reached) unreached_.erase(address);
    is_always_needed_ = scouted.kind != Finding::Kind::agreed || oracle.has_relied_on_scout();
}

} // namespace podlift::harness
