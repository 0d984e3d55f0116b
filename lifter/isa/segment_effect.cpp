#include "lifter/isa/segment_effect.hpp"

namespace podlift::lifter {

SegmentEffect segment_effect(const Instruction& instruction) {
    SegmentEffect effect;
    for (const ZydisDecodedOperand& operand : instruction.operands) {
        if (operand.type != ZYDIS_OPERAND_TYPE_REGISTER ||
            ZydisRegisterGetClass(operand.reg.value) != ZYDIS_REGCLASS_SEGMENT)
            continue;
        const u32 named = 1U << (operand.reg.value - ZYDIS_REGISTER_ES);
        if ((operand.actions & ZYDIS_OPERAND_ACTION_MASK_READ) != 0) effect.reads |= named;
        if ((operand.actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) != 0) effect.overwrites |= named;
    }
    return effect;
}

} // namespace podlift::lifter
