#include <cstring>

#include "harness/faults/operand_value.hpp"

namespace podlift::harness {
namespace {

namespace reg = lifter::reg;
using lifter::Kind;
using lifter::Operation;

// This division, and the products below, work on dwords only.
void divide(bool is_signed, u32 divisor, const Cpu& before, TamperedState& after) {
    __extension__ using Wide = __int128;
    const u64 dividend = u64{before.edx} << 32 | before.eax;
    const Wide a = is_signed ? Wide{static_cast<i64>(dividend)} : Wide{dividend};
    const Wide b = is_signed ? Wide{static_cast<i32>(divisor)} : Wide{divisor};
    const Wide quotient = a / b;
    after.cpu.eax = static_cast<u32>(quotient);
    after.cpu.edx = static_cast<u32>(a % b);
    after.overflows = quotient != (is_signed ? Wide{static_cast<i32>(quotient)} : Wide{static_cast<u32>(quotient)});
}

// Whether a sign can be set, and can come to bits of the result that are needed.
bool has_signedness(const KnownBits& known, const lifter::Site& site, u32 needed) {
    const Operation& instruction = *site.instruction;
    switch (instruction.kind) {
    case Kind::cdq: return known.may_be_negative(instruction, reg::eax);
    case Kind::movsx:
    case Kind::movzx: return known.may_be_negative(instruction, 1) && needed >> instruction.operands[1].bits != 0;
    case Kind::sar:
    case Kind::shr: {
        const u32 whole = lifter::bits_up_to(sign_bit(instruction.operands[0]));
        return known.may_be_negative(instruction, 0) &&
               (needed & ~(whole >> (constant_of(site).value_or(31) & 31))) != 0;
    }
    case Kind::imul:
    case Kind::mul: return known.may_be_negative(instruction, 0) || known.may_be_negative(instruction, reg::eax);
    default: return true;
    }
}

Tamper::Alter other_signedness(const Operation& instruction) {
    const Kind kind = instruction.kind;
    if (kind == Kind::cdq) return [](const TamperedState&, TamperedState& after) { after.cpu.edx = 0; };
    if (kind == Kind::cwde) return [](const TamperedState&, TamperedState& after) { after.cpu.eax &= 0xffff; };
    const bool has_one_dword = instruction.visible().size() == 1 && instruction.operands[0].bits == 32;
    switch (kind) {
    case Kind::movsx:
    case Kind::movzx:
        return
            [kind, to = OperandValue(instruction, 0), from = OperandValue(instruction, 1)](auto& before, auto& after) {
                to.write(after, kind == Kind::movzx ? from.read_signed(before) : from.read(before));
            };
    case Kind::sar:
    case Kind::shr:
        return
            [kind, value = OperandValue(instruction, 0), by = OperandValue(instruction, 1)](auto& before, auto& after) {
                const i64 wide = kind == Kind::shr ? value.read_signed(before) : value.read(before);
                if (const u32 count = by.read(before) & 31; count != 0) value.write_result(after, wide >> count);
            };
    case Kind::imul:
    case Kind::mul:
        if (!has_one_dword) return {};
        return [kind, factor = OperandValue(instruction, 0)](const TamperedState& before, TamperedState& after) {
            const u32 eax = before.cpu.eax;
            after.cpu.edx = kind == Kind::mul ? factor.read_signed(before) * static_cast<i32>(eax) >> 32
                                              : u64{factor.read(before)} * eax >> 32;
        };
    case Kind::idiv:
    case Kind::div:
        if (!has_one_dword) return {};
        return [kind, divisor = OperandValue(instruction, 0)](const TamperedState& before, TamperedState& after) {
            divide(kind == Kind::div, divisor.read(before), before.cpu, after);
        };
    default: return {};
    }
}

// A sum or a value is one more, a shift goes one place further, and a mask lacks its lowest bit.
Tamper::Alter other_constant(const Operation& instruction) {
    const auto operands = instruction.visible();
    if (operands.size() < 2 || !operands.back().is_immediate() || instruction.is_mmx()) return {};
    if (register_effect(instruction).writes.overlaps(bytes_of(reg::esp))) return {};
    const auto constant = operands.back().value;
    const auto giving = [&](auto result) -> Tamper::Alter {
        return [result, to = OperandValue(instruction, 0)](const TamperedState&, TamperedState& after) {
            to.write_result(after, result(to.read(after), to.read_signed(after)));
        };
    };
    switch (instruction.kind) {
    case Kind::mov:
        return [constant, to = OperandValue(instruction, 0)](const TamperedState&, TamperedState& after) {
            to.write(after, constant + 1);
        };
    case Kind::add: return giving([](u32 value, i64) { return value + 1; });
    case Kind::sub: return giving([](u32 value, i64) { return value - 1; });
    case Kind::shl: return giving([](u32 value, i64) { return value << 1; });
    case Kind::shr: return giving([](u32 value, i64) { return value >> 1; });
    case Kind::sar: return (constant & 31) == 31 ? Tamper::Alter() : giving([](u32, i64 value) { return value >> 1; });
    case Kind::and_:
        return constant == 0 ? Tamper::Alter()
                             : giving([=](u32 value, i64) { return value & constant & (constant - 1); });
    default: return {};
    }
}

// Padding, and the clearing of bits that are clear already or not needed.
bool does_nothing(const KnownBits& known, const lifter::Site& site, u32 needed) {
    const Operation& instruction = *site.instruction;
    if (instruction.visible().size() != 2 || !instruction.operands[0].is_register()) return false;
    const lifter::Register to = instruction.operands[0].reg;
    const lifter::Operand& from = instruction.operands[1];
    switch (instruction.kind) {
    case Kind::xchg: return from.reg == to;
    case Kind::movzx:
        return from.reg.whole() == to.whole() && from.reg.offset == 0 &&
               (known.possible(instruction, 0) & needed) >> from.bits == 0;
    case Kind::and_:
        return needed != ~0U && (known.possible(instruction, 0) & needed & ~constant_of(site).value_or(0)) == 0;
    default: return instruction.is_padding();
    }
}

// Without its effect on the stack pointer the routine would only crash, which tells nothing of the cases.
Tamper::Alter skipping(const Operation& instruction) {
    const lifter::RegisterBytes written = register_effect(instruction).writes;
    if (instruction.operands.empty() || instruction.is_repeated() || instruction.kind == Kind::nop ||
        written.overlaps(bytes_of(reg::esp)))
        return {};
    const lifter::Operand& first = instruction.operands[0];
    if (first.reg.is_mmx()) {
        return [number = first.reg.number](const TamperedState& before, TamperedState& after) {
            after.cpu.fpu.registers[number].significand = before.cpu.fpu.registers[number].significand;
        };
    }
    const bool stores = first.is_accessed && first.is_written;
    if (written.empty() && !stores) return {};
    return [](const TamperedState& before, TamperedState& after) {
        for (const GeneralRegister& each : general_registers) after.cpu.*each.member = before.cpu.*each.member;
        after.cpu.flags = before.cpu.flags;
        after.operand = before.operand;
    };
}

bool takes_carry(Kind kind) { return kind == Kind::adc || kind == Kind::sbb || kind == Kind::rcl || kind == Kind::rcr; }

} // namespace

void add_integer_faults(const KnownBits& known, const lifter::Liveness& needed, const lifter::Site& site,
                        std::vector<Fault>& faults) {
    const Operation& instruction = *site.instruction;
    const u32 needed_bits = needed.of_result(instruction);
    if (needed_bits == 0) return;
    if (takes_carry(instruction.kind)) {
        const auto drop = [](TamperedState& state) { return std::exchange(state.cpu.flags.cf, false); };
        faults.push_back({"carry", "drops the carry", {{instruction, drop, false}}});
    }
    if (const auto alter = other_signedness(instruction);
        alter && !site.patched_immediate && has_signedness(known, site, needed_bits))
        faults.push_back({"signedness", "has the other signedness", {{instruction, alter}}});
    if (const auto alter = other_constant(instruction); alter && !site.patched_immediate)
        faults.push_back({"constant", "has its constant off by one", {{instruction, alter}}});
    if (const auto alter = skipping(instruction); alter && !does_nothing(known, site, needed_bits))
        faults.push_back({"skipped", "is left out", {{instruction, alter}}});
}

} // namespace podlift::harness
