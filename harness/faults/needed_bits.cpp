#include "harness/faults/needed_bits.hpp"

#include "lifter/isa/flag_effect.hpp"

namespace podlift::harness {
namespace {

using lifter::Instruction;
using lifter::Site;

// It changes its first operand, which is a register, and else nothing but arithmetic flags.
bool only_computes(const Instruction& instruction) {
    switch (instruction.info.meta.category) {
    case ZYDIS_CATEGORY_BINARY:
    case ZYDIS_CATEGORY_LOGICAL:
    case ZYDIS_CATEGORY_SHIFT:
    case ZYDIS_CATEGORY_ROTATE:
    case ZYDIS_CATEGORY_SETCC:
    case ZYDIS_CATEGORY_DATAXFER: break;
    default:
        if (instruction.mnemonic() != ZYDIS_MNEMONIC_LEA) return false;
    }
    const ZydisMnemonic mnemonic = instruction.mnemonic();
    return mnemonic != ZYDIS_MNEMONIC_XCHG && mnemonic != ZYDIS_MNEMONIC_DIV && mnemonic != ZYDIS_MNEMONIC_IDIV &&
           is_general(instruction.operands[0]) &&
           register_effect(instruction).writes == lifter::bytes_of(instruction.operands[0].reg.value);
}

u32 needed_of_result(const Instruction& instruction, const RegisterBits& after) {
    const lifter::FlagEffect flags = lifter::flag_effect(instruction);
    if (!only_computes(instruction) || (after.flags & (flags.defines | flags.undefines)) != 0) return ~0U;
    return after.in(instruction.operands[0].reg.value);
}

// Of the registers that it reads, to give these bits of its result.
u32 needed_of_sources(const Site& site, u32 result) {
    const Instruction& instruction = *site.instruction;
    const auto constant = constant_of(site);
    if (result == 0 || result == ~0U) return result;
    switch (instruction.mnemonic()) {
    case ZYDIS_MNEMONIC_MOV:
    case ZYDIS_MNEMONIC_MOVZX:
    case ZYDIS_MNEMONIC_NOT:
    case ZYDIS_MNEMONIC_OR:
    case ZYDIS_MNEMONIC_XOR:
    case ZYDIS_MNEMONIC_AND: return result;
    case ZYDIS_MNEMONIC_ADD:
    case ZYDIS_MNEMONIC_SUB:
    case ZYDIS_MNEMONIC_INC:
    case ZYDIS_MNEMONIC_DEC:
    case ZYDIS_MNEMONIC_NEG:
    case ZYDIS_MNEMONIC_IMUL:
    case ZYDIS_MNEMONIC_LEA: return bits_up_to(result);
    case ZYDIS_MNEMONIC_SHL: return constant ? result >> (*constant & 31) : ~0U;
    case ZYDIS_MNEMONIC_SHR: return constant ? result << (*constant & 31) : ~0U;
    case ZYDIS_MNEMONIC_SAR: return constant ? result << (*constant & 31) | sign_bit(instruction.operands[0]) : ~0U;
    default: return ~0U;
    }
}

RegisterBits needed_before(const Site& site, const RegisterBits& after) {
    if (plain_successors(site).empty()) return RegisterBits::all();
    const Instruction& instruction = *site.instruction;
    const lifter::RegisterEffect registers = register_effect(instruction);
    const auto constant = constant_of(site);

    // A count of 0 leaves the flags as they were.
    const lifter::FlagEffect surely = lifter::flag_effect(instruction, constant.value_or(0));
    RegisterBits before = after;
    before.remove({RegisterBits::of_bytes(registers.overwrites).words, surely.defines | surely.undefines});
    before.flags |= lifter::flag_effect(instruction).reads;
    if (!only_computes(instruction) || registers.reads == 0)
        return before.add(RegisterBits::of_bytes(registers.reads)), before;

    u32 needed = needed_of_sources(site, needed_of_result(instruction, after));
    if (instruction.mnemonic() == ZYDIS_MNEMONIC_AND) needed &= constant.value_or(~0U);
    for (const ZydisDecodedOperand& operand : instruction.operands) {
        if (is_general(operand) && (operand.actions & ZYDIS_OPERAND_ACTION_MASK_READ) != 0)
            before.add(operand.reg.value, needed);
        if (operand.type != ZYDIS_OPERAND_TYPE_MEMORY) continue;
        for (const ZydisRegister part : {operand.mem.base, operand.mem.index})
            before.add(part, is_accessed(instruction, operand) ? ~0U : needed);
    }
    return before;
}

} // namespace

NeededBits::NeededBits(const lifter::Program& program, const std::set<Address>& instructions) {
    std::multimap<Address, Address> predecessors;
    for (const Address address : instructions) {
        const std::vector<Address> successors = plain_successors(program.sites.at(address));
        RegisterBits& after = after_[address] = successors.empty() ? RegisterBits::all() : RegisterBits();
        for (const Address next : successors) {
            predecessors.emplace(next, address);
            if (!instructions.contains(next)) after = RegisterBits::all();
        }
    }
    for (std::set<Address> waiting = instructions; !waiting.empty();) {
        const Address address = waiting.extract(std::prev(waiting.end())).value();
        const RegisterBits before = needed_before(program.sites.at(address), after_.at(address));
        for (auto [each, end] = predecessors.equal_range(address); each != end; ++each) {
            if (after_.at(each->second).add(before)) waiting.insert(each->second);
        }
    }
}

u32 NeededBits::of_result(const Instruction& instruction) const {
    return needed_of_result(instruction, after_.at(instruction.address));
}

} // namespace podlift::harness
