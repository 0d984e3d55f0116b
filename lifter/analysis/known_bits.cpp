#include "lifter/analysis/known_bits.hpp"

namespace podlift::lifter {
namespace {

u32 possible_in(const Site& site, std::size_t index, const RegisterBits& before) {
    const Operand& operand = site.instruction->operands[index];
    if (operand.is_immediate()) return site.patched_immediate ? ~0U : operand.value;
    if (operand.reg.is_general()) return before.in(operand.reg);
    return operand.bits == 8 ? 0xff : operand.bits == 16 ? 0xffff : ~0U;
}

// Gives the bits that can be set in the first operand. A set of bits is also the greatest value that they can make.
u32 possible_result(const Site& site, const RegisterBits& before) {
    const Operation& instruction = *site.instruction;
    const auto operand = [&](std::size_t index) -> u64 { return possible_in(site, index, before); };
    const auto constant = constant_of(site);
    const std::size_t count = instruction.visible().size();
    if (instruction.kind == Kind::setcc) return 1;
    switch (instruction.kind) {
    case Kind::mov:
    case Kind::movzx: return operand(1);
    case Kind::and_: return operand(0) & operand(1);
    case Kind::or_: return operand(0) | operand(1);
    case Kind::xor_: return register_effect(instruction).reads.empty() ? 0 : operand(0) | operand(1);
    case Kind::add: return bits_up_to(operand(0) + operand(1));
    case Kind::imul: return count == 1 ? ~0U : bits_up_to(operand(count - 2) * operand(count - 1));
    case Kind::shl: return constant ? operand(0) << (*constant & 31) : ~0U;
    case Kind::sar:
        if ((operand(0) & sign_bit(instruction.operands[0])) != 0) return ~0U;
        [[fallthrough]];
    case Kind::shr: return constant ? operand(0) >> (*constant & 31) : bits_up_to(operand(0));
    case Kind::lea: {
        const auto& address = instruction.operands[1].memory;
        return bits_up_to(before.in(address.base) + u64{before.in(address.index)} * address.scale +
                          address.displacement);
    }
    default: return ~0U;
    }
}

RegisterBits possible_after(const Site& site, const RegisterBits& before) {
    if (!site.instruction) return before;
    const Operation& instruction = *site.instruction;
    const RegisterBytes written = register_effect(instruction).writes;
    RegisterBits after = before;
    after.add(RegisterBits::of_bytes(written));
    if (!instruction.visible().empty() && instruction.operands[0].reg.is_general() &&
        written == bytes_of(instruction.operands[0].reg)) {
        after.remove(RegisterBits::of_bytes(written));
        after.add(instruction.operands[0].reg, possible_result(site, before));
    }
    return after;
}

} // namespace

KnownBits::KnownBits(const Program& program, const Blocks& blocks)
    : program_(program), possible_(spread_facts(blocks, Direction::forward, RegisterBits::all(), possible_after)) {
    for (const auto& [start, block] : blocks) {
        const bool has_one_way_in = !block.has_other_way_in && block.predecessors.size() == 1;
        const Site* previous = has_one_way_in ? blocks.at(block.predecessors[0]).sites.back() : nullptr;
        for (const Site* site : block.sites) {
            if (previous != nullptr && previous->continues && previous->instruction->next() == site->address)
                predecessors_[site->address] = &*previous->instruction;
            previous = site;
        }
    }
}

const Operation* KnownBits::predecessor(const Operation& instruction) const {
    const auto found = predecessors_.find(instruction.address);
    return found == predecessors_.end() ? nullptr : found->second;
}

u32 KnownBits::possible(const Operation& instruction, std::size_t operand) const {
    return possible_in(program_.sites.at(instruction.address), operand, possible_.at(instruction.address));
}

bool KnownBits::may_be_negative(const Operation& instruction, std::size_t operand) const {
    const bool is_immediate = instruction.operands[operand].is_immediate();
    return (possible(instruction, operand) & sign_bit(instruction.operands[is_immediate ? 0 : operand])) != 0;
}

bool KnownBits::may_be_negative(const Operation& instruction, Register dword) const {
    return possible_.at(instruction.address).in(dword) >> 31 != 0;
}

} // namespace podlift::lifter
