#pragma once

#include <optional>

#include "harness/tools/bisect/strides.hpp"

namespace podlift::harness {

// A traced port's state at one of its marks, which are the times that it passes an `at` in a call, counted from 1.
struct Handover {
    u64 mark = 0;
    Case state; // The oracle can go on from here.
    std::vector<RecordedCall> calls_so_far;
};

// Tells whether the port's differences up to some mark matter, by letting the oracle finish the call from there.
// Effects alone cannot tell: `and eax, 0xff` reads ah, and so would inherit the blame of a wrong ah.
class HandoverJudge {
public:
    // With `ending`, the oracle has just run the case to the end of that call, and need not do so again.
    HandoverJudge(const BisectedSides& sides, const Case& failing, std::size_t call,
                  const std::optional<Result>& ending);

    // Nothing if the call is already lost at `mark`. Otherwise a mark from there on at which it is not, but is at the
    // next.
    std::optional<Handover> last_sound_from(u64 mark);

private:
    std::optional<Handover> if_sound(u64 mark);
    bool ends_rightly(const Handover& handover);
    std::optional<Handover> run_port_to(u64 mark);
    std::vector<Patch> defined_changes();

    const BisectedSides& sides_;
    Case failing_; // It ends with the call in question.

    Result expected_;
    Undefined undefined_;
    std::vector<Patch> expected_changes_;
    u64 budget_to_finish_ = 0;
};

} // namespace podlift::harness
