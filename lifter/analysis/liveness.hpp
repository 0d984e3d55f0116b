#pragma once

#include "lifter/analysis/blocks.hpp"
#include "lifter/analysis/register_bits.hpp"

namespace podlift::lifter {

// The bits of the registers and flags that can still matter after each of some instructions, in a run that returns.
// At a call or a return they all do.
class Liveness {
public:
    explicit Liveness(const Blocks& blocks);

    const RegisterBits& after(Address instruction) const { return after_.at(instruction); }

    // Gives the bits of the first operand that matter. All do if it is no register, or if a flag that is set matters.
    u32 of_result(const Operation& instruction) const;

private:
    std::map<Address, RegisterBits> after_;
};

} // namespace podlift::lifter
