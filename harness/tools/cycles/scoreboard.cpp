#include "harness/tools/cycles/scoreboard.hpp"

#include <algorithm>
#include <bit>
#include <utility>

namespace podlift::harness::cycles {

Cycle Scoreboard::start(const TimedOperation& operation, Cycle earliest, u16 control_word, InstructionProfile& tally) {
    if (operation.unit == Unit::x87) return start_x87(operation, earliest, control_word, tally);
    if (operation.unit == Unit::mmx) return start_mmx(operation, earliest, tally);
    if (operation.is_integer_multiply) wait_until(earliest, integer_multiply_free_, Stall::multiplier_busy, tally);
    top_ -= operation.x87_stack.growth; // of an untimed x87 instruction
    return earliest;
}

void Scoreboard::exchange(const TimedOperation& fxch) { std::swap(st(0), st(std::countr_zero(fxch.x87_stack.writes))); }

Cycle Scoreboard::drain(Cycle now) {
    if (last_to_end_ != nullptr) wait_until(now, last_end_, Stall::unfinished, *last_to_end_);
    return now;
}

Cycle Scoreboard::start_x87(const TimedOperation& operation, Cycle time, u16 control_word, InstructionProfile& tally) {
    const X87Timing& timing = *operation.x87;
    const StackEffect& effect = operation.x87_stack;
    time = switch_to(Unit::x87, time, tally);

    Cycle operands = 0;
    for (unsigned rest = effect.reads; rest != 0; rest &= rest - 1) {
        operands = std::max(operands, st(std::countr_zero(rest)));
    }
    wait_until(time, operands, Stall::operand, tally);
    wait_until(time, x87_free_ + timing.head_start, Stall::x87_busy, tally);
    if (timing.role == X87Role::multiply) wait_until(time, fmul_free_, Stall::multiplier_busy, tally);
    if (timing.role == X87Role::store && operands != 0) {
        wait_until(time, operands + store_lead_clocks, Stall::store_lead, tally);
    }

    const unsigned saving = timing.role == X87Role::divide ? division_saving[control_word >> 8 & 3] : 0;
    const Cycle end = time + timing.latency.middle() - timing.head_start - saving;
    x87_free_ = end - timing.x87_overlap;
    if (timing.role == X87Role::multiply) fmul_free_ = time + fmul_interval;
    if (timing.role == X87Role::divide || timing.role == X87Role::long_compute) integer_multiply_free_ = end;
    runs_until(end, tally);

    if (operation.is_fxch()) {
        exchange(operation);
        return time;
    }
    top_ -= effect.growth;
    for (unsigned rest = effect.writes; rest != 0; rest &= rest - 1) st(std::countr_zero(rest)) = end;
    top_ += effect.pops;
    return time;
}

Cycle Scoreboard::start_mmx(const TimedOperation& operation, Cycle time, InstructionProfile& tally) {
    time = switch_to(Unit::mmx, time, tally);
    Cycle operands = 0;
    for (unsigned rest = operation.reads >> 8; rest != 0; rest &= rest - 1) {
        operands = std::max(operands, mmx_ready_[std::countr_zero(rest)]);
    }
    wait_until(time, operands, Stall::operand, tally);
    if (operation.mmx_store && operands != 0) wait_until(time, operands + store_lead_clocks, Stall::store_lead, tally);

    const Cycle end = time + operation.mmx->latency;
    if (const unsigned written = operation.writes >> 8; written != 0) mmx_ready_[std::countr_zero(written)] = end;
    runs_until(end, tally);
    return time;
}

Cycle Scoreboard::switch_to(Unit unit, Cycle time, InstructionProfile& tally) {
    if (std::exchange(register_owner_, unit).value_or(unit) == unit) return time;
    const unsigned clocks = unit == Unit::x87 ? x87_after_mmx_clocks : mmx_after_x87_clocks;
    wait_until(time, x87_free_, Stall::x87_busy, tally);
    tally.charge(Stall::unit_switch, clocks);
    return time + clocks;
}

void Scoreboard::runs_until(Cycle end, InstructionProfile& tally) {
    if (end < last_end_) return;
    last_end_ = end;
    last_to_end_ = &tally;
}

} // namespace podlift::harness::cycles
