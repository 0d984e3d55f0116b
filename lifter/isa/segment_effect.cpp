#include "lifter/isa/segment_effect.hpp"

namespace podlift::lifter {

SegmentEffect segment_effect(const Operation& instruction) {
    SegmentEffect effect;
    for (const Operand& operand : instruction.operands) {
        if (!operand.reg.is_segment()) continue;
        const u32 named = 1U << operand.reg.number;
        if (operand.is_read) effect.reads |= named;
        if (operand.is_written) effect.overwrites |= named;
    }
    return effect;
}

} // namespace podlift::lifter
