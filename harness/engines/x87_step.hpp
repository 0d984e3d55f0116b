#pragma once

#include <optional>

#include "harness/engines/operands.hpp"
#include "lifter/isa/x87_forms.hpp"

namespace podlift::harness {

// One x87 instruction, applied by x87/ to an oracle's own operands.
class X87Step {
public:
    // The memory operand's bytes.
    using Operand = std::array<u8, 108>;

    // Nothing unless it is an x87 instruction of the Pentium Pro.
    static std::optional<X87Step> of(const lifter::Operation& instruction);

    // Uses the CPU's FPU, flags and ax. Throws x87::UnmaskedException.
    void apply(Cpu& cpu, Operand& operand) const;

    bool is_transcendental() const;

    const lifter::X87Form* form = nullptr;
    std::optional<unsigned> slot; // the i of st(i)
    std::optional<AddressFormula> memory;
    bool stores = false;

    struct Call;

private:
    void (*method_)(Call&) = nullptr;
    bool into_slot_ = false;
    std::optional<lifter::Condition> condition_;
};

} // namespace podlift::harness
