#pragma once

#include "runtime/types.hpp"

namespace podlift {

// Why a run ended. The numbers are part of a port's binary interface.
enum class Reason : u32 {
    returned = 0,

    // Faults: what the processor does.
    memory = 10, // a read, write or fetch of memory that does not allow it
    divide,
    invalid_opcode,
    protection,
    breakpoint,
    overflow,
    bound,

    // Traps: what podlift does not follow.
    import = 30,
    system_call,
    system_state,
    segment,
    single_step,
    x87_exception,
    unsupported,
    unknown_target,
    code_write,
    call_depth,
    x87_depth,
    unknown_variant,

    budget = 60,
    crash = 70,
};

enum class OutcomeKind { returned, fault, trap, budget, crash };

// The instruction concerned is the CPU's eip, and nothing of it has been done.
struct Outcome {
    Reason reason = Reason::returned;
    u32 detail = 0; // for people, never compared: the address accessed or jumped to, or a crash's signal

    constexpr OutcomeKind kind() const {
        if (reason == Reason::returned) return OutcomeKind::returned;
        if (reason < Reason::import) return OutcomeKind::fault;
        if (reason < Reason::budget) return OutcomeKind::trap;
        return reason == Reason::budget ? OutcomeKind::budget : OutcomeKind::crash;
    }
    constexpr bool returned() const { return reason == Reason::returned; }
};

// Ends the run by throwing the Outcome, which Machine::run catches.
[[noreturn, gnu::cold]] void stop(Reason reason, u32 detail = 0);

const char* name_of(Reason reason);
const char* name_of(OutcomeKind kind);

} // namespace podlift
