#pragma once

#include "runtime/cpu.hpp"

namespace podlift {

// What a port built with PODLIFT_TRACE reports to.
struct Tracer {
    void* context = nullptr;
    // Before each instruction. It may change the CPU; false ends the run as `budget`.
    bool (*before)(void* context, Cpu* cpu) = nullptr;
    // Before each store that is allowed.
    void (*storing)(void* context, Address address, u32 size) = nullptr;
};

} // namespace podlift
