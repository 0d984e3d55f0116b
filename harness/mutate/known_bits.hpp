#pragma once

#include "lifter/flow/program.hpp"

namespace podlift::harness {

// What the straight code before an instruction shows of its operands. A fault that needs a sign bit which cannot be
// set is not worth planting.
class KnownBits {
public:
    explicit KnownBits(const lifter::Program& program);

    // The one instruction from which control comes to this one, or null.
    const lifter::Instruction* predecessor(const lifter::Instruction& instruction) const;

    bool may_be_negative(const lifter::Instruction& instruction, std::size_t operand) const;

private:
    // The bits of an operand that may be set before the instruction runs.
    u32 possible(const lifter::Instruction& instruction, std::size_t operand) const;
    u32 possible_result(const lifter::Instruction& instruction) const;

    const lifter::Program& program_;
    std::set<Address> joins_;
};

} // namespace podlift::harness
