#pragma once

#include <deque>
#include <vector>

#include "harness/tools/cycles/operation.hpp"
#include "harness/tools/cycles/profile.hpp"

namespace podlift::harness::cycles {

// Finds loops in the trace itself: a loop is a direct jump back to an instruction that ran earlier in the same call.
class LoopFinder {
public:
    // `operation` jumped to `target`. `visited` is when the target last ran, if it has, and `now` is when it will.
    void jumped(const TimedOperation& operation, Address target, std::optional<Cycle> visited, Cycle now);

    // The loops so far, by head. Starts afresh.
    std::map<Address, LoopProfile> take();

private:
    struct BackJump {
        Address target;
        Cycle time;
    };
    struct Call {
        Cycle entered = 0;
        std::vector<BackJump> back_jumps; // ascending by target and by time
    };

    bool closes_loop(Address target, std::optional<Cycle> visited, Cycle now);

    std::deque<Call> calls_{1};
    std::map<Address, LoopProfile> loops_;
};

} // namespace podlift::harness::cycles
