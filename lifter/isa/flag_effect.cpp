#include "lifter/isa/flag_effect.hpp"

namespace podlift::lifter {
namespace {

constexpr u32 carry = ZYDIS_CPUFLAG_CF, overflow = ZYDIS_CPUFLAG_OF, adjust = ZYDIS_CPUFLAG_AF;
constexpr u32 arithmetic = carry | overflow | adjust | ZYDIS_CPUFLAG_PF | ZYDIS_CPUFLAG_ZF | ZYDIS_CPUFLAG_SF;
constexpr u32 modelled = arithmetic | ZYDIS_CPUFLAG_DF;

bool is_shift_or_rotate(const Instruction& instruction) {
    const auto category = instruction.info.meta.category;
    return category == ZYDIS_CATEGORY_SHIFT || category == ZYDIS_CATEGORY_ROTATE;
}

// Zydis's masks do not depend on the count, and call OF undefined even for a count of 1.
FlagEffect shift_effect(const Instruction& instruction, u32 count) {
    if (count == 0) return {};
    const auto mnemonic = instruction.mnemonic();
    const u32 width = instruction.operands[0].size;
    u32 undefined = count > 1 ? overflow : 0;
    if (instruction.info.meta.category == ZYDIS_CATEGORY_ROTATE) {
        const bool through_carry = mnemonic == ZYDIS_MNEMONIC_RCL || mnemonic == ZYDIS_MNEMONIC_RCR;
        return {through_carry ? carry : 0, (carry | overflow) & ~undefined, undefined};
    }
    undefined |= adjust;
    if (mnemonic == ZYDIS_MNEMONIC_SHLD || mnemonic == ZYDIS_MNEMONIC_SHRD) {
        if (count > width) undefined = arithmetic;
    } else if (mnemonic != ZYDIS_MNEMONIC_SAR && count >= width) {
        undefined |= carry;
    }
    return {0, arithmetic & ~undefined, undefined};
}

} // namespace

CountSource count_source(const Instruction& instruction) {
    if (instruction.is_repeated()) return instruction.info.address_width == 16 ? CountSource::cx : CountSource::ecx;
    if (!is_shift_or_rotate(instruction) || !instruction.is_supported()) return CountSource::none;
    if (instruction.info.raw.imm[0].size != 0) return CountSource::immediate;
    return instruction.visible().back().type == ZYDIS_OPERAND_TYPE_REGISTER ? CountSource::cl : CountSource::one;
}

FlagEffect flag_effect(const Instruction& instruction, u32 count) {
    const CountSource source = count_source(instruction);
    if (instruction.is_repeated()) {
        if (count == 0) return {};
    } else if (source != CountSource::none) {
        return shift_effect(instruction, source == CountSource::one ? 1 : count & 31);
    }
    const ZydisAccessedFlags* flags = instruction.info.cpu_flags;
    if (flags == nullptr) return {};
    FlagEffect effect{flags->tested & modelled, (flags->modified | flags->set_0 | flags->set_1) & modelled,
                      flags->undefined & modelled};
    // A repeated comparison tests only the ZF that it has just set, and sbb does not read AF.
    if (instruction.is_repeated()) effect.reads &= ZYDIS_CPUFLAG_DF;
    if (instruction.mnemonic() == ZYDIS_MNEMONIC_SBB) effect = {carry, arithmetic, 0};
    return effect;
}

bool has_undefined_result(const Instruction& instruction, u32 count) {
    switch (instruction.mnemonic()) {
    case ZYDIS_MNEMONIC_BSWAP: return instruction.operands[0].size == 16;
    case ZYDIS_MNEMONIC_SHLD:
    case ZYDIS_MNEMONIC_SHRD: return count % 32 > instruction.operands[0].size;
    default: return false;
    }
}

} // namespace podlift::lifter
