#pragma once

#include <set>

#include "harness/engines/place.hpp"
#include "harness/engines/port/lifted_engine.hpp"

namespace podlift::harness {

// Puts hand ports in the place of an engine's routines, and knows what they need not reproduce.
//
// When one returns, its scratch registers are filled with a pattern. A caller that depends on one then goes wrong,
// and one that only leaves it there can be told from a caller whose own result is wrong.
class HandRunner {
public:
    HandRunner(LiftedEngine& engine, const lifter::Manifest& manifest) : engine_(engine), manifest_(manifest) {}

    // Throws Error if the port lacks the routine.
    void add(HandFunction function, const lifter::RoutineEntry& entry);
    // For a hand port that the port's own routine calls.
    void serve(HandFunction function, const lifter::RoutineEntry& entry, Address address);

    void begin_call(const Cpu& start);

    // The port's result, with the oracle's values wherever it is free to differ.
    Result excused(const Result& oracle, Result port) const;
    // Whether the port is free to differ in a byte.
    std::function<bool(Address)> open_memory(const Side& oracle) const;

    // The routines whose hand ports have run.
    const std::set<std::string>& ran() const { return ran_; }

private:
    // What hand ports have left in the processor that means nothing.
    struct Leftovers {
        std::array<u32, 8> registers{}; // masks
        bool x87_status = false;
    };

    Outcome run(HandFunction function, const lifter::RoutineEntry& entry, Cpu& cpu);
    void excuse_call(const RecordedCall& oracle, RecordedCall& port) const;

    LiftedEngine& engine_;
    const lifter::Manifest& manifest_;
    std::vector<lifter::Scratch::Memory> scratch_memory_;
    std::set<std::string> ran_;

    struct CallState {
        Address entry_esp = 0;
        bool has_run = false, has_ended_inside = false;
        Leftovers leftovers;
        u32 open_flags = 0, flags_left = 0; // of the last hand port that returned
        std::set<Address> scratch_arguments;
    } call_;
};

// Whether a byte is in one of the ranges, or on the stack below where the call has left it.
std::function<bool(Address)> open_memory(const Side& oracle, std::vector<lifter::Scratch::Memory> open,
                                         Address entry_esp);

} // namespace podlift::harness
