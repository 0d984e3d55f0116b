#pragma once

#include "harness/compare/trial.hpp"
#include "harness/subject/subject.hpp"

namespace podlift::harness {

// Tells when the host CPU can do without Unicorn's scouting: once a worker's cases have reached every instruction,
// and none of them has needed more of the path than that.
class Scouting {
public:
    Scouting(const Subject& subject, const ListedRoutine& routine, OracleKind oracle);

    // A finding is that of a scouted run, unless the host and the port agree in every bit, undefined ones included.
    Finding run(Trial& trial, const Case& start, const TrialRules& rules);

private:
    void note(const Finding& scouted, Oracle& oracle);

    bool is_always_needed_;
    std::set<Address> unreached_;
    u64 scouted_ = 0;
    u64 agreed_alone_ = 0, run_again_ = 0;
};

} // namespace podlift::harness
