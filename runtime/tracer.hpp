#pragma once

#include "runtime/cpu.hpp"

namespace podlift {

// What a port built with PODLIFT_TRACE reports to.
struct Tracer {
    void* context = nullptr;
    // Before each instruction. It may change the CPU; false ends the run as `budget`.
    bool (*before)(void* context, Cpu* cpu) = nullptr;
    // Before each store that is allowed. May be null.
    void (*storing)(void* context, Address address, u32 size) = nullptr;

    // May be null. An instruction is counted but not reported if this holds for the low half of its address.
    const bool* is_quiet = nullptr;
    mutable u64 steps_left = 0;
};

} // namespace podlift
