#pragma once

#include "lifter/analysis/blocks.hpp"
#include "lifter/analysis/register_bits.hpp"

namespace podlift::lifter {

// The bits of the registers that can be set before each of some instructions, whatever the inputs.
class KnownBits {
public:
    KnownBits(const Program& program, const Blocks& blocks);

    // The instruction that runs on into this one, if control comes from nowhere else; or null.
    const Operation* predecessor(const Operation& instruction) const;

    u32 possible(const Operation& instruction, std::size_t operand) const;
    bool may_be_negative(const Operation& instruction, std::size_t operand) const;
    bool may_be_negative(const Operation& instruction, Register dword) const;

private:
    const Program& program_;
    std::map<Address, const Operation*> predecessors_;
    std::map<Address, RegisterBits> possible_;
};

} // namespace podlift::lifter
