#pragma once

#include "runtime/cpu.hpp"
#include "runtime/memory.hpp"
#include "runtime/outcome.hpp"

// In the harness, a routine whose file does not compile is left null, and the others still run.
#ifdef PODLIFT_HARNESS
#define PODLIFT_ROUTINE [[gnu::weak]]
#else
#define PODLIFT_ROUTINE
#endif

namespace podlift {

class HostStack;
class Machine;

// Lifted code. It runs until control leaves it, and puts where control goes next in the CPU's eip.
using Routine = void (*)(Machine&);

struct RoutineInfo {
    Address address;
    const char* name;
    Routine code;
};

// A port's table of contents.
struct Program {
    const RoutineInfo* routines; // ascending
    std::size_t routine_count;
    const Range* code; // the bytes that the C++ has baked in, ascending
    std::size_t code_count;
    Range imports; // where imports' slots point
};

// Lets a host program take the place of some routines.
class Interceptor {
public:
    // Asked before each routine is entered. True if it has done the routine's work, its return included.
    virtual bool replace(Routine routine, Machine& machine) = 0;

protected:
    ~Interceptor() = default;
};

// A CPU and its memory, and the way from one routine to the next.
class Machine {
public:
    Machine(const Program& program, Memory memory, HostStack& host_stack)
        : memory(memory), program_(program), host_stack_(host_stack) {}

    // Runs a routine whose return address is already on the guest's stack. It runs on `host_stack` and in the
    // standard floating-point modes, and so does the interceptor.
    Outcome run(Routine routine);

    // The rest is for Frame. Runs `routine`, or else the code at eip, until control comes to `return_to`.
    void run_until(Routine routine, Address return_to);

    Cpu cpu;
    Memory memory;
    Interceptor* interceptor = nullptr;
    Address last_transfer = 0;     // the instruction that set eip
    Routine tail_callee = nullptr; // spares the search for the code at eip

private:
    struct PendingCall;

    Outcome run_to_outcome(Routine routine);
    [[gnu::cold, gnu::noinline]] void run_on_more_stack(Routine routine, Address return_to);
    bool is_intercepted(Routine routine);
    Routine follow_eip();

    const Program& program_;
    HostStack& host_stack_;
    const PendingCall* innermost_ = nullptr;
};

} // namespace podlift
