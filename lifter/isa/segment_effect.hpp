#pragma once

#include "lifter/isa/operation.hpp"

namespace podlift::lifter {

// The selectors that an instruction takes as values, or loads. Bit n is the segment register with encoding n.
struct SegmentEffect {
    u32 reads = 0;
    u32 overwrites = 0;
};

SegmentEffect segment_effect(const Operation& instruction);

} // namespace podlift::lifter
