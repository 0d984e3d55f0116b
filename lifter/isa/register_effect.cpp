#include "lifter/isa/register_effect.hpp"

namespace podlift::lifter {
RegisterEffect register_effect(const Operation& instruction) {
    RegisterEffect effect;
    if (instruction.kind == Kind::nop) return effect;
    for (const Operand& operand : instruction.operands) {
        if (operand.is_memory()) {
            effect.reads |= bytes_of(operand.memory.base) | bytes_of(operand.memory.index);
            if (instruction.is_string()) effect.writes |= bytes_of(operand.memory.base);
        } else if (operand.is_register()) {
            const RegisterBytes bytes = bytes_of(operand.reg);
            if (operand.is_read) effect.reads |= bytes;
            if (operand.is_written) effect.writes |= bytes;
            if (operand.is_overwritten) effect.overwrites |= bytes;
        }
    }
    if (instruction.kind == Kind::xlat) effect.reads |= bytes_of(reg::al);
    if (instruction.kind == Kind::bsf || instruction.kind == Kind::bsr) effect.overwrites = {};
    // An operand-size prefix narrows only the frame pointer that is saved, and not those that give addresses.
    if (instruction.kind == Kind::enter || instruction.kind == Kind::leave) {
        effect.reads |= bytes_of(reg::ebp);
        effect.writes |= bytes_of(reg::esp);
        effect.overwrites |= bytes_of(reg::esp);
    }
    if (instruction.ignores_its_operands()) effect.reads = {};
    return effect;
}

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

std::optional<int> stack_change(const Operation& instruction) {
    const int width = instruction.operand_width / 8;
    switch (instruction.kind) {
    case Kind::call:
    case Kind::push:
    case Kind::pushf: return -width;
    case Kind::pushad: return -8 * width;
    case Kind::pop:
    case Kind::popf: return width;
    case Kind::popad: return 8 * width;
    case Kind::ret: return width + static_cast<int>(arguments_popped_by(instruction));
    default: return std::nullopt;
    }
}

} // namespace podlift::lifter
