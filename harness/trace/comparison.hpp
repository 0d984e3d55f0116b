#pragma once

#include "harness/engines/operands.hpp"
#include "lifter/analysis/comparisons.hpp"
#include "lifter/isa/register_bytes.hpp"

namespace podlift::harness {

// The flags that a condition would read, in a port that looks at the operands of their setter instead.
class ImpliedFlags {
public:
    explicit ImpliedFlags(const lifter::Site& setter);

    // `in_memory` is the value of the memory operand, if there is one.
    Flags of(const Cpu& cpu, u32 in_memory) const;
    Flags of(const Cpu& cpu, const Space& space) const;

    const lifter::Operation* setter;
    lifter::RegisterBytes registers; // of the operands, and of their address
    std::optional<AddressFormula> memory;

private:
    lifter::Comparison comparison_;
};

} // namespace podlift::harness
