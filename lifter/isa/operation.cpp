#include "lifter/isa/operation.hpp"

#include <algorithm>

namespace podlift::lifter {

const Operand* Operation::visible_memory() const {
    const auto found = std::ranges::find_if(visible(), &Operand::is_memory);
    return found == visible().end() ? nullptr : &*found;
}

Flow Operation::flow() const {
    if (restriction() != Restriction::none) return Flow::stop;
    switch (kind) {
    case Kind::ud0:
    case Kind::ud1:
    case Kind::ud2:
    case Kind::rsm:
    case Kind::int1:
    case Kind::int3: return Flow::stop;
    default: break;
    }
    switch (category) {
    case Category::jump: return Flow::jump;
    case Category::branch: return Flow::branch;
    case Category::call: return Flow::call;
    case Category::ret: return Flow::ret;
    default: return Flow::next;
    }
}

std::optional<Address> Operation::direct_target() const {
    if (visible().empty()) return std::nullopt;
    const Operand& operand = operands[0];
    if (operand.is_far_pointer()) return operand.value;
    if (!operand.is_relative) return std::nullopt;
    const Address target = next() + operand.value;
    return operand_width == 16 ? target & 0xffff : target;
}

Restriction Operation::restriction() const {
    if (needs_io_privilege()) return has_io_privilege ? Restriction::none : Restriction::privileged;
    switch (kind) {
    case Kind::int_:
    case Kind::syscall:
    case Kind::sysenter: return Restriction::system_call;
    case Kind::lar:
    case Kind::lsl:
    case Kind::sgdt:
    case Kind::sidt:
    case Kind::sldt:
    case Kind::smsw:
    case Kind::str:
    case Kind::verr:
    case Kind::verw: return Restriction::system_state;
    case Kind::lgdt:
    case Kind::rdpmc: return Restriction::privileged;
    default: return is_privileged ? Restriction::privileged : Restriction::none;
    }
}

bool Operation::is_x87() const {
    return kind == Kind::fwait ||
           (encoding.map == Encoding::Map::one_byte && encoding.opcode >= 0xd8 && encoding.opcode <= 0xdf);
}

bool Operation::is_repeated() const {
    const bool can_repeat = is_string() || (has_io_privilege && (kind == Kind::ins || kind == Kind::outs));
    return can_repeat && (has(Prefix::rep) || has(Prefix::repe) || has(Prefix::repne));
}

bool Operation::is_padding() const {
    if (kind == Kind::mov) return operands[0].is_register() && operands[1].reg == operands[0].reg;
    if (kind != Kind::lea) return kind == Kind::nop;
    const MemoryPlace& place = operands[1].memory;
    return place.base == operands[0].reg && !place.index && place.displacement == 0;
}

bool Operation::ignores_its_operands() const {
    return (kind == Kind::xor_ || kind == Kind::sub || kind == Kind::sbb) && operands[0].is_register() &&
           operands[1].reg == operands[0].reg;
}

bool Operation::stores_through_cs() const {
    return std::ranges::any_of(operands, [](const Operand& operand) {
        return operand.is_accessed && operand.is_written && operand.memory.segment == reg::cs;
    });
}

Register Operation::written_segment() const {
    for (const Operand& operand : operands) {
        if (operand.reg.is_segment() && operand.is_written) return operand.reg;
    }
    return reg::none;
}

bool Operation::computes_into_named_register() const {
    return is_x87() && encoding.modrm.mod == 3 && (encoding.opcode == 0xdc || encoding.opcode == 0xde);
}

Register Operation::bit_number() const {
    const bool tests_bit = kind == Kind::bt || kind == Kind::bts || kind == Kind::btr || kind == Kind::btc;
    return tests_bit ? operands[1].reg : reg::none;
}

MemoryPlace Operation::accessed_place(const Operand& operand) const {
    if (operand.is_stack_slot())
        return {.segment = reg::ss, .base = reg::esp, .displacement = operand.is_written ? 0 - operand.size() : 0};
    MemoryPlace place = operand.memory;
    if (kind == Kind::xlat) {
        place.index = reg::al;
        place.scale = 1;
    }
    if (kind == Kind::pop && place.base == reg::esp) place.displacement += operand.size();
    return place;
}

} // namespace podlift::lifter
