#pragma once

#include "harness/faults/register_bits.hpp"

namespace podlift::harness {

// The bits of the registers that can be set before each of some instructions, whatever the inputs.
class KnownBits {
public:
    KnownBits(const lifter::Program& program, const std::set<Address>& instructions);

    // The one instruction from which control comes to this one, or null.
    const lifter::Operation* predecessor(const lifter::Operation& instruction) const;

    u32 possible(const lifter::Operation& instruction, std::size_t operand) const;
    bool may_be_negative(const lifter::Operation& instruction, std::size_t operand) const;
    bool may_be_negative(const lifter::Operation& instruction, lifter::Register dword) const;

private:
    const lifter::Program& program_;
    std::set<Address> joins_;
    std::map<Address, RegisterBits> possible_;
};

} // namespace podlift::harness
