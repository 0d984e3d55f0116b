#pragma once

#include <array>

#include "harness/tools/cycles/operation.hpp"
#include "harness/tools/cycles/profile.hpp"

namespace podlift::harness::cycles {

// Tracks the x87 and MMX work that goes on behind the pipes: when each value, and each unit, will be ready.
class Scoreboard {
public:
    explicit Scoreboard(Cycle now = 0) : x87_free_(now) {}

    // Starts the operation in the first possible cycle from `earliest`, which it returns, and charges the wait.
    Cycle start(const TimedOperation& operation, Cycle earliest, u16 control_word, InstructionProfile& tally);

    // Exchanges two registers at no cost, as an fxch does in V.
    void exchange(const TimedOperation& fxch);

    // Charges what is still running at `now` to the instruction that ends last, and returns that end.
    Cycle drain(Cycle now);

private:
    Cycle start_x87(const TimedOperation& operation, Cycle time, u16 control_word, InstructionProfile& tally);
    Cycle start_mmx(const TimedOperation& operation, Cycle time, InstructionProfile& tally);
    Cycle switch_to(Unit unit, Cycle time, InstructionProfile& tally);
    void runs_until(Cycle end, InstructionProfile& tally);
    Cycle& st(unsigned i) { return x87_ready_[(top_ + i) % x87_ready_.size()]; }

    std::array<Cycle, 8> x87_ready_{};
    std::array<Cycle, 8> mmx_ready_{};
    unsigned top_ = 0;
    Cycle x87_free_;
    Cycle fmul_free_ = 0;
    Cycle integer_multiply_free_ = 0;
    std::optional<Unit> register_owner_; // the x87 and MMX share their registers
    Cycle last_end_ = 0;
    InstructionProfile* last_to_end_ = nullptr;
};

// Moves `time` on to `ready`, if that is later, and charges the difference.
inline void wait_until(Cycle& time, Cycle ready, Stall why, InstructionProfile& tally) {
    if (ready <= time) return;
    tally.charge(why, ready - time);
    time = ready;
}

} // namespace podlift::harness::cycles
