#pragma once

#include "lifter/isa/operation.hpp"
#include "lifter/isa/register_bytes.hpp"

namespace podlift::lifter {

struct RegisterEffect {
    RegisterBytes reads;
    RegisterBytes writes;     // It may write these,
    RegisterBytes overwrites; // and always writes these.
};

// It includes the registers that are only implied, and knows that `xor eax, eax` reads nothing.
RegisterEffect register_effect(const Operation& instruction);

// The selectors that an instruction takes as values, or loads. Bit n is the segment register with encoding n.
struct SegmentEffect {
    u32 reads = 0;
    u32 overwrites = 0;
};

SegmentEffect segment_effect(const Operation& instruction);

// The bytes that a push, pop, call or return adds to esp.
std::optional<int> stack_change(const Operation& instruction);
inline u32 arguments_popped_by(const Operation& ret) { return ret.visible().empty() ? 0 : ret.operands[0].value; }

} // namespace podlift::lifter
