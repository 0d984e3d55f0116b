#pragma once

#include "runtime/cpu.hpp"
#include "runtime/memory.hpp"
#include "runtime/outcome.hpp"

// In the harness, a routine whose file does not compile is left null, and the others still run. So is a hand port,
// which the harness loads itself.
#ifdef PODLIFT_HARNESS
#define PODLIFT_ROUTINE [[gnu::weak]]
#else
#define PODLIFT_ROUTINE
#endif

struct podlift_guest; // runtime/hand_port.h

namespace podlift {

class HostStack;
class Machine;

// Lifted code. It runs until control leaves it, and puts where control goes next in the CPU's eip.
using Routine = void (*)(Machine&);

// A hand port, and the same with the host's own data.
using HandFunction = void (*)(podlift_guest* guest);
using HostFunction = void (*)(podlift_guest* guest, void* data);

struct RoutineInfo {
    Address address;
    const char* name;
    Routine code; // null for an import that no known call reaches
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
    ~Machine() {
        if (replacements_ != nullptr) drop_replacements();
    }
    Machine(const Machine&) = delete;
    Machine& operator=(const Machine&) = delete;

    // Runs a routine whose return address is already on the guest's stack. It runs on `host_stack` and in the
    // standard floating-point modes, and so does the interceptor.
    Outcome run(Routine routine);

    // From now on `function` runs, as a hand port does, in place of the routine or else the import of this name.
    // "import_NAME" always means the import. A null `function` restores the port's own code. `release` is called on
    // `data` once that is no longer needed. False if the port has no such name.
    bool replace(const char* name, HostFunction function, void* data, void (*release)(void*) = nullptr);

    // The same for anything that can be called with a podlift_guest*.
    template <class Body>
        requires requires(Body body, podlift_guest* guest) { body(guest); }
    bool replace(const char* name, Body body) {
        return replace(
            name, [](podlift_guest* guest, void* data) { (*static_cast<Body*>(data))(guest); },
            new Body(static_cast<Body&&>(body)), [](void* data) { delete static_cast<Body*>(data); });
    }

    // The name of the routine that starts here, "import_NAME" for an import, or null.
    const char* name_at(Address address) const;

    // The first statement of a routine that has a hand port. It is false only where the harness tests the lifted code.
    bool run_hand_port(Address entry, HandFunction function, u16 pops = 0);

    // The rest is for Frame. Runs `routine`, or else the code at eip, until control comes to `return_to`.
    void run_until(Routine routine, Address return_to);
    // The same for a routine that calls nothing. No other can return past it, so it is not recorded as pending.
    PODLIFT_INLINE void run_leaf(Routine leaf, Address return_to) {
        if (is_watched()) [[unlikely]]
            return run_until(leaf, return_to);
        leaf(*this);
        if (cpu.eip != return_to || tail_callee != nullptr) [[unlikely]]
            finish_leaf(return_to);
    }
    // The same, but it is false, and throws nothing, if control goes back to an earlier caller instead.
    bool try_run_until(Routine routine, Address return_to);
    // Runs the import for `in` or `out` with the port in edx, the size in ecx and the value in eax, and gives its eax.
    u32 access_port(Routine import, u16 port, u32 size, u32 value);

    Cpu cpu;
    Memory memory;
    Interceptor* interceptor = nullptr;
    Address last_transfer = 0;     // the instruction that set eip
    Routine tail_callee = nullptr; // spares the search for the code at eip

private:
    struct PendingCall;
    struct Replacements;
    class HandSurroundings;

    Outcome run_to_outcome(Routine routine);
    bool follow_until(Routine routine, Address return_to);
    [[gnu::cold, gnu::noinline]] bool run_on_more_stack(Routine routine, Address return_to);
    [[gnu::cold]] void finish_leaf(Address return_to);
    PODLIFT_INLINE bool is_watched() const { return interceptor != nullptr || replacements_ != nullptr; }
    bool is_intercepted(Routine routine);
    // Null if eip is the return address of a pending call.
    Routine follow_eip();
    const RoutineInfo* routine_at(Address address) const;
    const RoutineInfo* routine_named(const char* name) const;
    bool has_replacement(Address entry) const;
    bool run_replacement(Routine routine);
    // Stands for an import that has a replacement but no code. eip says which.
    static void enter_replacement(Machine& machine);
    void drop_replacements();

    const Program& program_;
    HostStack& host_stack_;
    const PendingCall* innermost_ = nullptr;
    Replacements* replacements_ = nullptr; // owned; <memory> would slow the compiling of every routine
};

} // namespace podlift
