#pragma once

#include "harness/faults/register_bits.hpp"

namespace podlift::harness {

// The bits of the registers and flags that can still matter after each of some instructions, in a run that returns.
// At a call or a return they all do.
class NeededBits {
public:
    NeededBits(const lifter::Program& program, const std::set<Address>& instructions);

    // Of the first operand. All of them if that is no register, or if a flag that the instruction sets matters.
    u32 of_result(const lifter::Operation& instruction) const;

private:
    std::map<Address, RegisterBits> after_;
};

} // namespace podlift::harness
