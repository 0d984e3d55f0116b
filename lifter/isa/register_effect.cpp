#include "lifter/isa/register_effect.hpp"

namespace podlift::lifter {
namespace {

bool ignores_its_operands(const Instruction& instruction) {
    const ZydisMnemonic mnemonic = instruction.mnemonic();
    if (mnemonic != ZYDIS_MNEMONIC_XOR && mnemonic != ZYDIS_MNEMONIC_SUB && mnemonic != ZYDIS_MNEMONIC_SBB)
        return false;
    const auto &first = instruction.operands[0], &second = instruction.operands[1];
    return first.type == ZYDIS_OPERAND_TYPE_REGISTER && second.type == first.type &&
           first.reg.value == second.reg.value;
}

} // namespace

RegisterBytes bytes_of(ZydisRegister reg) {
    if (reg >= ZYDIS_REGISTER_EAX && reg <= ZYDIS_REGISTER_EDI) return 0xfU << 4 * (reg - ZYDIS_REGISTER_EAX);
    if (reg >= ZYDIS_REGISTER_AX && reg <= ZYDIS_REGISTER_DI) return 0x3U << 4 * (reg - ZYDIS_REGISTER_AX);
    if (reg >= ZYDIS_REGISTER_AL && reg <= ZYDIS_REGISTER_BL) return 0x1U << 4 * (reg - ZYDIS_REGISTER_AL);
    if (reg >= ZYDIS_REGISTER_AH && reg <= ZYDIS_REGISTER_BH) return 0x2U << 4 * (reg - ZYDIS_REGISTER_AH);
    return 0;
}

RegisterEffect register_effect(const Instruction& instruction) {
    RegisterEffect effect;
    if (instruction.mnemonic() == ZYDIS_MNEMONIC_NOP) return effect;
    for (const ZydisDecodedOperand& operand : instruction.operands) {
        if (operand.type == ZYDIS_OPERAND_TYPE_MEMORY) {
            effect.reads |= bytes_of(operand.mem.base) | bytes_of(operand.mem.index);
            if (instruction.info.meta.category == ZYDIS_CATEGORY_STRINGOP) effect.writes |= bytes_of(operand.mem.base);
        } else if (operand.type == ZYDIS_OPERAND_TYPE_REGISTER) {
            const RegisterBytes bytes = bytes_of(operand.reg.value);
            if ((operand.actions & ZYDIS_OPERAND_ACTION_MASK_READ) != 0) effect.reads |= bytes;
            if ((operand.actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) != 0) effect.writes |= bytes;
            if ((operand.actions & ZYDIS_OPERAND_ACTION_WRITE) != 0) effect.overwrites |= bytes;
        }
    }
    if (instruction.mnemonic() == ZYDIS_MNEMONIC_XLAT) effect.reads |= bytes_of(ZYDIS_REGISTER_AL);
    if (instruction.mnemonic() == ZYDIS_MNEMONIC_BSF || instruction.mnemonic() == ZYDIS_MNEMONIC_BSR)
        effect.overwrites = 0;
    // An operand-size prefix narrows only the frame pointer that is saved, and not those that give addresses.
    if (instruction.mnemonic() == ZYDIS_MNEMONIC_ENTER || instruction.mnemonic() == ZYDIS_MNEMONIC_LEAVE) {
        effect.reads |= bytes_of(ZYDIS_REGISTER_EBP);
        effect.writes |= bytes_of(ZYDIS_REGISTER_ESP);
        effect.overwrites |= bytes_of(ZYDIS_REGISTER_ESP);
    }
    if (ignores_its_operands(instruction)) effect.reads = 0;
    return effect;
}

} // namespace podlift::lifter
