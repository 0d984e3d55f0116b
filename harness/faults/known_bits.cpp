#include "harness/faults/known_bits.hpp"

namespace podlift::harness {
namespace {

using lifter::Instruction;
using lifter::Site;

u32 possible_in(const Site& site, std::size_t index, const RegisterBits& before) {
    const ZydisDecodedOperand& operand = site.instruction->operands[index];
    if (operand.type == ZYDIS_OPERAND_TYPE_IMMEDIATE)
        return site.patched_immediate ? ~0U : static_cast<u32>(operand.imm.value.u);
    if (is_general(operand)) return before.in(operand.reg.value);
    return operand.size == 8 ? 0xff : operand.size == 16 ? 0xffff : ~0U;
}

// Of the first operand. A set of bits is also the greatest value that they can make.
u32 possible_result(const Site& site, const RegisterBits& before) {
    const Instruction& instruction = *site.instruction;
    const auto operand = [&](std::size_t index) -> u64 { return possible_in(site, index, before); };
    const auto constant = constant_of(site);
    const std::size_t count = instruction.visible().size();
    if (instruction.info.meta.category == ZYDIS_CATEGORY_SETCC) return 1;
    switch (instruction.mnemonic()) {
    case ZYDIS_MNEMONIC_MOV:
    case ZYDIS_MNEMONIC_MOVZX: return operand(1);
    case ZYDIS_MNEMONIC_AND: return operand(0) & operand(1);
    case ZYDIS_MNEMONIC_OR: return operand(0) | operand(1);
    case ZYDIS_MNEMONIC_XOR: return register_effect(instruction).reads == 0 ? 0 : operand(0) | operand(1);
    case ZYDIS_MNEMONIC_ADD: return bits_up_to(operand(0) + operand(1));
    case ZYDIS_MNEMONIC_IMUL: return count == 1 ? ~0U : bits_up_to(operand(count - 2) * operand(count - 1));
    case ZYDIS_MNEMONIC_SHL: return constant ? operand(0) << (*constant & 31) : ~0U;
    case ZYDIS_MNEMONIC_SAR:
        if ((operand(0) & sign_bit(instruction.operands[0])) != 0) return ~0U;
        [[fallthrough]];
    case ZYDIS_MNEMONIC_SHR: return constant ? operand(0) >> (*constant & 31) : bits_up_to(operand(0));
    case ZYDIS_MNEMONIC_LEA: {
        const auto& address = instruction.operands[1].mem;
        return bits_up_to(before.in(address.base) + u64{before.in(address.index)} * address.scale +
                          static_cast<u32>(address.disp.value));
    }
    default: return ~0U;
    }
}

RegisterBits possible_after(const Site& site, const RegisterBits& before) {
    const Instruction& instruction = *site.instruction;
    const lifter::RegisterBytes written = register_effect(instruction).writes;
    RegisterBits after = before;
    after.add(RegisterBits::of_bytes(written));
    if (!instruction.visible().empty() && is_general(instruction.operands[0]) &&
        written == lifter::bytes_of(instruction.operands[0].reg.value)) {
        after.remove(RegisterBits::of_bytes(written));
        after.add(instruction.operands[0].reg.value, possible_result(site, before));
    }
    return after;
}

} // namespace

KnownBits::KnownBits(const lifter::Program& program, const std::set<Address>& instructions) : program_(program) {
    std::set<Address> waiting;
    const auto come_to = [&](Address address, const RegisterBits& bits) {
        if (!instructions.contains(address)) return;
        const auto [known, is_new] = possible_.try_emplace(address);
        if (known->second.add(bits) || is_new) waiting.insert(address);
    };
    for (const auto& [entry, function] : program.functions) joins_.insert(entry), come_to(entry, RegisterBits::all());
    for (const auto& [address, site] : program.sites) {
        joins_.insert(site.targets.begin(), site.targets.end());
        if (instructions.contains(address) && !plain_successors(site).empty()) continue;
        for (const Address target : site.targets) come_to(target, RegisterBits::all());
        if (site.instruction) come_to(site.instruction->next(), RegisterBits::all());
    }
    while (!waiting.empty()) {
        const Site& site = program.sites.at(waiting.extract(waiting.begin()).value());
        for (const Address next : plain_successors(site))
            come_to(next, possible_after(site, possible_.at(site.address)));
    }
    for (const Address address : instructions) possible_.try_emplace(address, RegisterBits::all());
}

const Instruction* KnownBits::predecessor(const Instruction& instruction) const {
    const auto own = program_.sites.find(instruction.address);
    if (own == program_.sites.begin() || joins_.contains(instruction.address)) return nullptr;
    const Site& site = std::prev(own)->second;
    const bool leads_here = site.continues && site.instruction->next() == instruction.address;
    return leads_here && site.flow != lifter::Flow::call && possible_.contains(site.address) ? &*site.instruction
                                                                                             : nullptr;
}

u32 KnownBits::possible(const Instruction& instruction, std::size_t operand) const {
    return possible_in(program_.sites.at(instruction.address), operand, possible_.at(instruction.address));
}

bool KnownBits::may_be_negative(const Instruction& instruction, std::size_t operand) const {
    const bool is_immediate = instruction.operands[operand].type == ZYDIS_OPERAND_TYPE_IMMEDIATE;
    return (possible(instruction, operand) & sign_bit(instruction.operands[is_immediate ? 0 : operand])) != 0;
}

bool KnownBits::may_be_negative(const Instruction& instruction, ZydisRegister dword) const {
    return possible_.at(instruction.address).in(dword) >> 31 != 0;
}

} // namespace podlift::harness
