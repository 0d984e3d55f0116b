#pragma once

#include <asmjit/core.h>

#include <array>

#include "harness/process/signals.hpp"
#include "support/types.hpp"

namespace podlift::harness {

// The guest's state, as the thunks load and store it.
struct GuestContext {
    std::array<u32, 8> registers{};
    u64 eip = 0;
    u64 eflags = 0;
    u64 host_stack = 0;
    u32 ds = 0, es = 0;
    struct { // fnsave's format
        u32 control = 0, status = 0, tags = 0;
        std::array<u32, 4> last_instruction{};
        std::array<std::array<u8, 10>, 8> stack{};
    } fpu;
};

// The 64-bit code between the host and a 32-bit guest. It lies above 4 GiB, where the guest cannot reach it.
class Thunks {
public:
    // Throws Error if the host will not have them.
    explicit Thunks(GuestContext& context);

    // Runs the guest from `context`, until it comes to the system page's exit or a handler sends it to `leave`.
    void (*enter)() = nullptr;
    // Stores all but eip in `context`, and returns from `enter`.
    void (*leave)() = nullptr;
    // Calls dispatch_signal with the host's thread-local storage, which the guest's fs hides.
    SignalHandler on_signal = nullptr;

private:
    asmjit::JitRuntime runtime_;
};

} // namespace podlift::harness
