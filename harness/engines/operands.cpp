#include "harness/engines/operands.hpp"

#include <bit>

namespace podlift::harness {
namespace {

using lifter::Instruction;

bool is_stack_slot(const ZydisDecodedOperand& operand) {
    const bool on_stack = operand.mem.base == ZYDIS_REGISTER_ESP || operand.mem.base == ZYDIS_REGISTER_SP;
    return operand.visibility == ZYDIS_OPERAND_VISIBILITY_HIDDEN && on_stack;
}

bool tests_bit_by_register(const Instruction& instruction) {
    return instruction.info.meta.category == ZYDIS_CATEGORY_BITBYTE && instruction.info.opcode != 0xba &&
           instruction.mnemonic() != ZYDIS_MNEMONIC_BSF && instruction.mnemonic() != ZYDIS_MNEMONIC_BSR;
}

} // namespace

std::optional<Instruction> decode_at(const Space& memory, Address address) {
    u32 size = ZYDIS_MAX_INSTRUCTION_LENGTH;
    if (!memory.is_mapped(address, size)) size = memory.is_mapped(address, 1) ? page_size - address % page_size : 0;
    return lifter::decode({memory.host(address), size}, address);
}

RegisterPart RegisterPart::of(ZydisRegister reg) {
    if (reg == ZYDIS_REGISTER_NONE) return {};
    const auto whole = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LEGACY_32, reg);
    const bool is_high = reg >= ZYDIS_REGISTER_AH && reg <= ZYDIS_REGISTER_BH;
    return {static_cast<unsigned>(whole - ZYDIS_REGISTER_EAX), is_high ? 8U : 0U,
            ~0U >> (32 - ZydisRegisterGetWidth(ZYDIS_MACHINE_MODE_LEGACY_32, reg))};
}

u32 register_value(const Cpu& cpu, ZydisRegister reg) { return RegisterPart::of(reg).read(RegistersOf{cpu}); }

AddressFormula::AddressFormula(const Instruction& instruction, const ZydisDecodedOperand& operand)
    : base_(RegisterPart::of(operand.mem.base)),
      index_(RegisterPart::of(operand.mem.index)),
      scale_(operand.mem.scale),
      displacement_(static_cast<u32>(operand.mem.disp.value)),
      size_(operand.size / 8) {
    if (is_stack_slot(operand)) {
        base_ = RegisterPart::of(ZYDIS_REGISTER_ESP);
        if ((operand.actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) != 0) displacement_ = 0 - size_;
        return;
    }
    if (instruction.info.address_width == 16) wrap_ = 0xffff;
    if (operand.mem.segment == ZYDIS_REGISTER_FS) segment_ = fs_base;
    if (operand.mem.segment == ZYDIS_REGISTER_GS) segment_ = gs_base;
    if (instruction.mnemonic() == ZYDIS_MNEMONIC_XLAT) index_ = RegisterPart::of(ZYDIS_REGISTER_AL), scale_ = 1;
    if (instruction.mnemonic() == ZYDIS_MNEMONIC_POP && operand.mem.base == ZYDIS_REGISTER_ESP) displacement_ += size_;
    if (tests_bit_by_register(instruction)) bit_number_ = RegisterPart::of(instruction.operands[1].reg.value);
}

Address effective_address(const Instruction& instruction, const ZydisDecodedOperand& operand, const Cpu& cpu) {
    return AddressFormula(instruction, operand).evaluate(RegistersOf{cpu});
}

bool is_accessed(const Instruction& instruction, const ZydisDecodedOperand& operand) {
    return operand.type == ZYDIS_OPERAND_TYPE_MEMORY && operand.mem.type == ZYDIS_MEMOP_TYPE_MEM &&
           instruction.mnemonic() != ZYDIS_MNEMONIC_NOP;
}

std::vector<MemoryAccess> memory_accesses(const Instruction& instruction, const Cpu& before, const Cpu* after) {
    std::vector<MemoryAccess> accesses;
    for (const ZydisDecodedOperand& operand : instruction.operands) {
        if (!is_accessed(instruction, operand)) continue;
        MemoryAccess access{effective_address(instruction, operand, before), operand.size / 8U,
                            (operand.actions & ZYDIS_OPERAND_ACTION_MASK_READ) != 0,
                            (operand.actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) != 0};
        if (instruction.is_repeated()) {
            const u32 counter = instruction.info.address_width == 16 ? 0xffff : ~0U;
            const u32 count = after != nullptr ? (before.ecx - after->ecx) & counter : (before.ecx & counter) != 0;
            if (count == 0) continue;
            if (before.flags.df) access.address -= (count - 1) * access.size;
            access.size *= count;
        } else if (instruction.mnemonic() == ZYDIS_MNEMONIC_ENTER) {
            const u32 level = instruction.operands[1].imm.value.u % 32, word = instruction.info.operand_width / 8;
            if (level > 1) accesses.push_back({before.ebp - (level - 1) * word, (level - 1) * word, true, false});
            access = {before.esp - (level + 1) * word, (level + 1) * word, false, true};
        }
        accesses.push_back(access);
    }
    return accesses;
}

} // namespace podlift::harness
