#include "lifter/analysis/liveness.hpp"

#include "lifter/isa/flag_effect.hpp"

namespace podlift::lifter {
namespace {

// It changes its first operand, which is a register, and else nothing but arithmetic flags.
bool only_computes(const Operation& instruction) {
    switch (instruction.category) {
    case Category::arithmetic:
    case Category::logical:
    case Category::shift:
    case Category::rotate:
    case Category::move: break;
    default:
        if (instruction.kind != Kind::lea && instruction.kind != Kind::setcc) return false;
    }
    const Kind kind = instruction.kind;
    return kind != Kind::xchg && kind != Kind::div && kind != Kind::idiv && instruction.operands[0].reg.is_general() &&
           register_effect(instruction).writes == bytes_of(instruction.operands[0].reg);
}

u32 needed_of_result(const Operation& instruction, const RegisterBits& after) {
    const FlagEffect flags = flag_effect(instruction);
    if (!only_computes(instruction) || (after.flags & (flags.defines | flags.undefines)) != 0) return ~0U;
    return after.in(instruction.operands[0].reg);
}

// Gives the bits of the source registers that these bits of the result depend on.
u32 needed_of_sources(const Site& site, u32 result) {
    const Operation& instruction = *site.instruction;
    const auto constant = constant_of(site);
    if (result == 0 || result == ~0U) return result;
    switch (instruction.kind) {
    case Kind::mov:
    case Kind::movzx:
    case Kind::not_:
    case Kind::or_:
    case Kind::xor_:
    case Kind::and_: return result;
    case Kind::add:
    case Kind::sub:
    case Kind::inc:
    case Kind::dec:
    case Kind::neg:
    case Kind::imul:
    case Kind::lea: return bits_up_to(result);
    case Kind::shl: return constant ? result >> (*constant & 31) : ~0U;
    case Kind::shr: return constant ? result << (*constant & 31) : ~0U;
    case Kind::sar: return constant ? result << (*constant & 31) | sign_bit(instruction.operands[0]) : ~0U;
    default: return ~0U;
    }
}

RegisterBits needed_before(const Site& site, const RegisterBits& after) {
    if (plain_successors(site).empty()) return RegisterBits::all();
    const Operation& instruction = *site.instruction;
    const RegisterEffect registers = register_effect(instruction);
    const auto constant = constant_of(site);

    // A count of 0 leaves the flags as they were.
    const FlagEffect surely = flag_effect(instruction, constant.value_or(0));
    RegisterBits before = after;
    before.remove({RegisterBits::of_bytes(registers.overwrites).words, surely.defines | surely.undefines});
    before.flags |= flag_effect(instruction).reads;
    if (!only_computes(instruction) || registers.reads.empty()) {
        before.add(RegisterBits::of_bytes(registers.reads));
        return before;
    }

    u32 needed = needed_of_sources(site, needed_of_result(instruction, after));
    if (instruction.kind == Kind::and_) needed &= constant.value_or(~0U);
    for (const Operand& operand : instruction.operands) {
        if (operand.reg.is_general() && operand.is_read) before.add(operand.reg, needed);
        if (!operand.is_memory()) continue;
        for (const Register part : {operand.memory.base, operand.memory.index})
            before.add(part, operand.is_accessed ? ~0U : needed);
    }
    return before;
}

} // namespace

Liveness::Liveness(const Blocks& blocks)
    : after_(spread_facts(blocks, Direction::backward, RegisterBits::all(), needed_before)) {}

u32 Liveness::of_result(const Operation& instruction) const {
    return needed_of_result(instruction, after(instruction.address));
}

} // namespace podlift::lifter
