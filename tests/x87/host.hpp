#pragma once

#include "tests/x87/situation.hpp"

// The host's own x87, as the judge.
namespace podlift::x87::test {

#ifdef __x86_64__
inline constexpr bool host_has_x87 = true;
#else
inline constexpr bool host_has_x87 = false;
#endif

// Where the manuals leave something open, the models follow this maker.
bool host_is_amd();

struct HostFrame {
    explicit HostFrame(const Situation& situation);
    void copy_to(Situation& situation) const;

    Bytes image{}; // as fnsave writes it
    std::uint64_t eflags = 0;
};

// Runs the instruction with these bytes. Its memory operand is [rsi].
template <int Opcode, int ModRm, int Prefix = 0x90>
void on_host([[maybe_unused]] Situation& situation) {
#ifdef __x86_64__
    HostFrame frame(situation);
    // The pushes step over the red zone.
    asm volatile(
        "lea -128(%%rsp), %%rsp; frstor (%%rdi); push %0; popf;"
        ".byte %c3, %c4, %c5;"
        "pushf; pop %0; fnsave (%%rdi); lea 128(%%rsp), %%rsp"
        : "+r"(frame.eflags)
        : "D"(frame.image.data()), "S"(situation.memory.data()), "i"(Prefix), "i"(Opcode), "i"(ModRm)
        : "memory", "cc");
    frame.copy_to(situation);
#endif
}

} // namespace podlift::x87::test
