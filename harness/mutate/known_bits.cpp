#include "harness/mutate/known_bits.hpp"

#include "harness/engine/operands.hpp"
#include "lifter/decode/register_effect.hpp"

namespace podlift::harness {

using lifter::Instruction;

KnownBits::KnownBits(const lifter::Program& program) : program_(program) {
    for (const auto& [address, site] : program.sites) joins_.insert(site.targets.begin(), site.targets.end());
    for (const auto& [entry, function] : program.functions) joins_.insert(entry);
}

const Instruction* KnownBits::predecessor(const Instruction& instruction) const {
    const auto own = program_.sites.find(instruction.address);
    if (own == program_.sites.begin() || joins_.contains(instruction.address)) return nullptr;
    const lifter::Site& site = std::prev(own)->second;
    const bool leads_here = site.continues && site.instruction->next() == instruction.address;
    return leads_here && site.flow != lifter::Flow::call ? &*site.instruction : nullptr;
}

bool KnownBits::may_be_negative(const Instruction& instruction, std::size_t operand) const {
    const bool is_immediate = instruction.operands[operand].type == ZYDIS_OPERAND_TYPE_IMMEDIATE;
    return (possible(instruction, operand) >> (instruction.operands[is_immediate ? 0 : operand].size - 1) & 1) != 0;
}

u32 KnownBits::possible(const Instruction& instruction, std::size_t index) const {
    const ZydisDecodedOperand& operand = instruction.operands[index];
    if (operand.type == ZYDIS_OPERAND_TYPE_IMMEDIATE)
        return program_.sites.at(instruction.address).patched_immediate ? ~0U : static_cast<u32>(operand.imm.value.u);
    const lifter::RegisterBytes bytes =
        operand.type == ZYDIS_OPERAND_TYPE_REGISTER ? lifter::bytes_of(operand.reg.value) : 0;
    if (bytes == 0) return ~0U >> (32 - operand.size);

    const RegisterPart part = RegisterPart::of(operand.reg.value);
    for (const Instruction* earlier = predecessor(instruction); earlier != nullptr; earlier = predecessor(*earlier)) {
        if ((register_effect(*earlier).writes & bytes) == 0) continue;
        const ZydisDecodedOperand& result = earlier->operands[0];
        const bool is_whole =
            result.type == ZYDIS_OPERAND_TYPE_REGISTER && lifter::bytes_of(result.reg.value) == 0xfU << 4 * part.number;
        return is_whole ? possible_result(*earlier) >> part.shift & part.mask : part.mask;
    }
    return part.mask;
}

// Each case follows one register back, so that the work stays linear.
u32 KnownBits::possible_result(const Instruction& instruction) const {
    const bool has_constant = instruction.visible().back().type == ZYDIS_OPERAND_TYPE_IMMEDIATE &&
                              !program_.sites.at(instruction.address).patched_immediate;
    switch (instruction.mnemonic()) {
    case ZYDIS_MNEMONIC_MOV:
    case ZYDIS_MNEMONIC_MOVZX: return possible(instruction, 1);
    case ZYDIS_MNEMONIC_AND: return possible(instruction, 1) & (has_constant ? possible(instruction, 0) : ~0U);
    case ZYDIS_MNEMONIC_SHR: return has_constant ? possible(instruction, 0) >> (possible(instruction, 1) & 31) : ~0U;
    case ZYDIS_MNEMONIC_SAR:
        return has_constant ? static_cast<i32>(possible(instruction, 0)) >> (possible(instruction, 1) & 31) : ~0U;
    case ZYDIS_MNEMONIC_SHL: return has_constant ? possible(instruction, 0) << (possible(instruction, 1) & 31) : ~0U;
    case ZYDIS_MNEMONIC_XOR:
        return instruction.operands[1].type == ZYDIS_OPERAND_TYPE_REGISTER && register_effect(instruction).reads == 0
                   ? 0
                   : ~0U;
    default: return ~0U;
    }
}

} // namespace podlift::harness
