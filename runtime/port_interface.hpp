#pragma once

#include <cstddef>

#include "runtime/outcome.hpp"
#include "runtime/tracer.hpp"

// How the harness reaches a port that it has loaded as a shared library, which exports one `podlift_port`.
// The version changes with this struct, Cpu, Outcome or Tracer.
extern "C" struct PodliftPort {
    static constexpr podlift::u32 current_version = 1;

    podlift::u32 version;
    // The zeroed bytes that the port needs just below guest memory.
    std::size_t headroom;
    // The routine's number, or -1.
    int (*find)(const char* name);
    // Declares what the guest may do with whole pages: 1 read, 2 write, 4 execute.
    void (*map)(podlift::u8* base, podlift::Address address, podlift::u32 size, podlift::u8 allowed);
    // `tracer` may be null, and only a traced build calls it.
    void (*run)(int routine, podlift::u8* base, podlift::Cpu* cpu, const podlift::Tracer* tracer,
                podlift::Outcome* outcome);
};
