#pragma once

#include "runtime/cpu.hpp"
#include "runtime/hand_port.h"
#include "runtime/machine.hpp"
#include "runtime/outcome.hpp"

// What the functions of hand_port.h mean. A shipped port and every engine of the harness run this one text.
namespace podlift {

// The memory and the routines that a hand port can reach.
class Surroundings {
public:
    // Why the guest may not access all these bytes, or else an outcome that has `returned`.
    virtual Outcome check_load(Address address, u32 size) = 0;
    virtual Outcome check_store(Address address, u32 size) = 0;
    virtual u8* host(Address address) = 0;
    // Runs a routine or an import, whose return address is on the stack.
    virtual Outcome call(const char* name, Cpu& cpu) = 0;

    // Only the harness looks at checkpoints.
    virtual void check(const podlift_checkpoint&) {}

protected:
    ~Surroundings() = default;
};

// Runs a function from a routine's entry to its return.
Outcome run_hand_function(HostFunction function, void* data, Surroundings& surroundings, Cpu& cpu);
// If the function leaves esp alone, `pops` bytes of arguments are removed for it.
Outcome run_hand_function(HandFunction function, u16 pops, Surroundings& surroundings, Cpu& cpu);

} // namespace podlift
