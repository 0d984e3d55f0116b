#pragma once

#include <cstddef>

#include "runtime/outcome.hpp"
#include "runtime/tracer.hpp"

// Routines of a port, by number, that the harness runs in its own way.
extern "C" struct PodliftReplacements {
    void* context;
    const int* routines;
    std::size_t count;
    // Does the work of routines[which], its return included, or sets `outcome` to why the run ends.
    void (*run)(void* context, std::size_t which, podlift::Cpu* cpu, podlift::Outcome* outcome);
};

// A port's `podlift_hand_port_hook`. In the harness, a routine that comes to its hand port calls this.
extern "C" struct PodliftHandPortHook {
    void* context;
    // Does the routine's work as PodliftReplacements::run does, or is false if the lifted code is to run.
    bool (*run)(void* context, podlift::Address entry, podlift::u16 pops, podlift::Cpu* cpu, podlift::Outcome* outcome);
};

// How the harness reaches a port that it has loaded as a shared library, which exports one `podlift_port`.
// The version changes with these structs, Cpu, Outcome or Tracer.
extern "C" struct PodliftPort {
    static constexpr podlift::u32 current_version = 1;

    podlift::u32 version;
    // The zeroed bytes that the port needs just below guest memory.
    std::size_t headroom;
    // The routine's number, or -1.
    int (*find)(const char* name);
    // Whether the C++ has any of these bytes built in.
    bool (*holds_code)(podlift::Address address, podlift::u32 size);
    // Declares what the guest may do with whole pages: 1 read, 2 write, 4 execute.
    void (*map)(podlift::u8* base, podlift::Address address, podlift::u32 size, podlift::u8 allowed);
    // `tracer` and `replacements` may be null. Only a traced build calls the tracer.
    void (*run)(int routine, podlift::u8* base, podlift::Cpu* cpu, const podlift::Tracer* tracer,
                const PodliftReplacements* replacements, podlift::Outcome* outcome);
};
