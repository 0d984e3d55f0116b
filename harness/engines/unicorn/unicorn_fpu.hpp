#pragma once

#include "harness/engines/deviations.hpp"
#include "harness/engines/unicorn/unicorn_cpu.hpp"
#include "harness/engines/x87_step.hpp"

namespace podlift::harness {

// Unicorn's x87 and MMX, corrected. A shadow FPU runs alongside. It supplies the status bits that Unicorn lacks, and
// tells when an instruction is about to meet one of Unicorn's deviations. Values always come from Unicorn's registers.
class UnicornFpu {
public:
    UnicornFpu(UnicornCpu& cpu, Space& memory, Corrections& corrections)
        : cpu_(cpu), memory_(memory), corrections_(corrections) {}

    x87::State read() const;
    void write(const x87::State& state);

    // The deviation of a form that Unicorn never gets right.
    static std::optional<Deviation> deviation_of(const X87Step& step);

    // Call this before Unicorn runs the instruction. It gives false if the instruction needs `replace` instead.
    bool follow(const X87Step& step, std::optional<Deviation> known);
    void follow_mmx(const lifter::Operation& instruction);

    // Carries the instruction out on `cpu`, which holds Unicorn's state, and on memory.
    std::optional<Outcome> replace(const X87Step& step, Cpu& cpu);

private:
    std::optional<Deviation> predict(const X87Step& step, X87Step::Operand& operand);

    UnicornCpu& cpu_;
    Space& memory_;
    Corrections& corrections_;
    Cpu shadow_;
    u8 written_by_mmx_ = 0; // registers whose exponent in Unicorn, and whose value in the shadow, are out of date
};

} // namespace podlift::harness
