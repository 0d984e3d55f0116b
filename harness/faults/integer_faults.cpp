#include <cstring>

#include "harness/faults/fault.hpp"
#include "harness/faults/known_bits.hpp"
#include "harness/faults/needed_bits.hpp"

namespace podlift::harness {
namespace {

using lifter::Instruction;

i64 sign_extended(u64 value, unsigned bits) { return static_cast<i64>(value << (64 - bits)) >> (64 - bits); }

// A general register, the memory operand or an immediate.
class Operand {
public:
    Operand(const Instruction& instruction, std::size_t index) : operand_(instruction.operands.at(index)) {
        if (operand_.type == ZYDIS_OPERAND_TYPE_REGISTER) part_ = RegisterPart::of(operand_.reg.value);
    }

    unsigned bits() const { return operand_.size; }

    u32 read(const Snapshot& state) const {
        if (operand_.type == ZYDIS_OPERAND_TYPE_IMMEDIATE) return static_cast<u32>(operand_.imm.value.u);
        if (operand_.type == ZYDIS_OPERAND_TYPE_REGISTER) return part_.read(RegistersOf{state.cpu});
        u32 value = 0;
        std::memcpy(&value, state.operand.data(), bits() / 8);
        return value;
    }

    i64 read_signed(const Snapshot& state) const { return sign_extended(read(state), bits()); }

    void write(Snapshot& state, u64 value) const {
        if (operand_.type == ZYDIS_OPERAND_TYPE_MEMORY)
            return void(std::memcpy(state.operand.data(), &value, bits() / 8));
        u32& whole = state.cpu.*general_registers[part_.number].member;
        whole = (whole & ~(part_.mask << part_.shift)) | (static_cast<u32>(value) & part_.mask) << part_.shift;
    }

    // With the flags that a branch is likely to read.
    void write_result(Snapshot& state, u64 value) const {
        write(state, value);
        state.cpu.flags.zf = read(state) == 0;
        state.cpu.flags.sf = read_signed(state) < 0;
    }

private:
    ZydisDecodedOperand operand_;
    RegisterPart part_;
};

// Of dwords only, as are the products below.
void divide(bool is_signed, u32 divisor, const Cpu& before, Snapshot& after) {
    __extension__ using Wide = __int128;
    const u64 dividend = u64{before.edx} << 32 | before.eax;
    const Wide a = is_signed ? Wide{static_cast<i64>(dividend)} : Wide{dividend};
    const Wide b = is_signed ? Wide{static_cast<i32>(divisor)} : Wide{divisor};
    const Wide quotient = a / b;
    after.cpu.eax = static_cast<u32>(quotient), after.cpu.edx = static_cast<u32>(a % b);
    after.overflows = quotient != (is_signed ? Wide{static_cast<i32>(quotient)} : Wide{static_cast<u32>(quotient)});
}

// Whether a sign can be set, and can come to bits of the result that are needed.
bool has_signedness(const KnownBits& known, const lifter::Site& site, u32 needed) {
    const Instruction& instruction = *site.instruction;
    switch (instruction.mnemonic()) {
    case ZYDIS_MNEMONIC_CDQ: return known.may_be_negative(instruction, ZYDIS_REGISTER_EAX);
    case ZYDIS_MNEMONIC_MOVSX:
    case ZYDIS_MNEMONIC_MOVZX:
        return known.may_be_negative(instruction, 1) && needed >> instruction.operands[1].size != 0;
    case ZYDIS_MNEMONIC_SAR:
    case ZYDIS_MNEMONIC_SHR: {
        const u32 whole = bits_up_to(sign_bit(instruction.operands[0]));
        return known.may_be_negative(instruction, 0) &&
               (needed & ~(whole >> (constant_of(site).value_or(31) & 31))) != 0;
    }
    case ZYDIS_MNEMONIC_IMUL:
    case ZYDIS_MNEMONIC_MUL:
        return known.may_be_negative(instruction, 0) || known.may_be_negative(instruction, ZYDIS_REGISTER_EAX);
    default: return true;
    }
}

Tamper::Alter other_signedness(const Instruction& instruction) {
    const ZydisMnemonic mnemonic = instruction.mnemonic();
    if (mnemonic == ZYDIS_MNEMONIC_CDQ) return [](const Snapshot&, Snapshot& after) { after.cpu.edx = 0; };
    if (mnemonic == ZYDIS_MNEMONIC_CWDE) return [](const Snapshot&, Snapshot& after) { after.cpu.eax &= 0xffff; };
    const bool has_one_dword = instruction.visible().size() == 1 && instruction.operands[0].size == 32;
    switch (mnemonic) {
    case ZYDIS_MNEMONIC_MOVSX:
    case ZYDIS_MNEMONIC_MOVZX:
        return [mnemonic, to = Operand(instruction, 0), from = Operand(instruction, 1)](auto& before, auto& after) {
            to.write(after, mnemonic == ZYDIS_MNEMONIC_MOVZX ? from.read_signed(before) : from.read(before));
        };
    case ZYDIS_MNEMONIC_SAR:
    case ZYDIS_MNEMONIC_SHR:
        return [mnemonic, value = Operand(instruction, 0), by = Operand(instruction, 1)](auto& before, auto& after) {
            const i64 wide = mnemonic == ZYDIS_MNEMONIC_SHR ? value.read_signed(before) : value.read(before);
            if (const u32 count = by.read(before) & 31; count != 0) value.write_result(after, wide >> count);
        };
    case ZYDIS_MNEMONIC_IMUL:
    case ZYDIS_MNEMONIC_MUL:
        if (!has_one_dword) return {};
        return [mnemonic, factor = Operand(instruction, 0)](const Snapshot& before, Snapshot& after) {
            const u32 eax = before.cpu.eax;
            after.cpu.edx = mnemonic == ZYDIS_MNEMONIC_MUL ? factor.read_signed(before) * static_cast<i32>(eax) >> 32
                                                           : u64{factor.read(before)} * eax >> 32;
        };
    case ZYDIS_MNEMONIC_IDIV:
    case ZYDIS_MNEMONIC_DIV:
        if (!has_one_dword) return {};
        return [mnemonic, divisor = Operand(instruction, 0)](const Snapshot& before, Snapshot& after) {
            divide(mnemonic == ZYDIS_MNEMONIC_DIV, divisor.read(before), before.cpu, after);
        };
    default: return {};
    }
}

// A sum or a value is one more, a shift goes one place further, and a mask lacks its lowest bit.
Tamper::Alter other_constant(const Instruction& instruction) {
    const auto operands = instruction.visible();
    if (operands.size() < 2 || operands.back().type != ZYDIS_OPERAND_TYPE_IMMEDIATE || instruction.is_mmx()) return {};
    if ((register_effect(instruction).writes & lifter::bytes_of(ZYDIS_REGISTER_ESP)) != 0) return {};
    const auto constant = static_cast<u32>(operands.back().imm.value.u);
    const auto giving = [&](auto result) -> Tamper::Alter {
        return [result, to = Operand(instruction, 0)](const Snapshot&, Snapshot& after) {
            to.write_result(after, result(to.read(after), to.read_signed(after)));
        };
    };
    switch (instruction.mnemonic()) {
    case ZYDIS_MNEMONIC_MOV:
        return [constant, to = Operand(instruction, 0)](const Snapshot&, Snapshot& after) {
            to.write(after, constant + 1);
        };
    case ZYDIS_MNEMONIC_ADD: return giving([](u32 value, i64) { return value + 1; });
    case ZYDIS_MNEMONIC_SUB: return giving([](u32 value, i64) { return value - 1; });
    case ZYDIS_MNEMONIC_SHL: return giving([](u32 value, i64) { return value << 1; });
    case ZYDIS_MNEMONIC_SHR: return giving([](u32 value, i64) { return value >> 1; });
    case ZYDIS_MNEMONIC_SAR:
        return (constant & 31) == 31 ? Tamper::Alter() : giving([](u32, i64 value) { return value >> 1; });
    case ZYDIS_MNEMONIC_AND:
        return constant == 0 ? Tamper::Alter()
                             : giving([=](u32 value, i64) { return value & constant & (constant - 1); });
    default: return {};
    }
}

// Padding, and the clearing of bits that are clear already or not needed.
bool does_nothing(const KnownBits& known, const lifter::Site& site, u32 needed) {
    const Instruction& instruction = *site.instruction;
    if (instruction.visible().size() != 2 || instruction.operands[0].type != ZYDIS_OPERAND_TYPE_REGISTER) return false;
    const ZydisRegister to = instruction.operands[0].reg.value;
    const ZydisDecodedOperand& from = instruction.operands[1];
    switch (instruction.mnemonic()) {
    case ZYDIS_MNEMONIC_MOV:
    case ZYDIS_MNEMONIC_XCHG: return from.type == ZYDIS_OPERAND_TYPE_REGISTER && from.reg.value == to;
    case ZYDIS_MNEMONIC_LEA:
        return from.mem.base == to && from.mem.index == ZYDIS_REGISTER_NONE && from.mem.disp.value == 0;
    case ZYDIS_MNEMONIC_MOVZX:
        return is_general(from) && RegisterPart::of(from.reg.value).number == RegisterPart::of(to).number &&
               RegisterPart::of(from.reg.value).shift == 0 &&
               (known.possible(instruction, 0) & needed) >> from.size == 0;
    case ZYDIS_MNEMONIC_AND:
        return needed != ~0U && (known.possible(instruction, 0) & needed & ~constant_of(site).value_or(0)) == 0;
    default: return false;
    }
}

// Without its effect on the stack pointer the routine would only crash, which tells nothing of the cases.
Tamper::Alter skipping(const Instruction& instruction) {
    const lifter::RegisterBytes written = register_effect(instruction).writes;
    if (instruction.operands.empty() || instruction.is_repeated() || instruction.mnemonic() == ZYDIS_MNEMONIC_NOP ||
        (written & lifter::bytes_of(ZYDIS_REGISTER_ESP)) != 0)
        return {};
    const ZydisDecodedOperand& first = instruction.operands[0];
    if (first.type == ZYDIS_OPERAND_TYPE_REGISTER && ZydisRegisterGetClass(first.reg.value) == ZYDIS_REGCLASS_MMX) {
        return [number = first.reg.value - ZYDIS_REGISTER_MM0](const Snapshot& before, Snapshot& after) {
            after.cpu.fpu.registers[number].significand = before.cpu.fpu.registers[number].significand;
        };
    }
    const bool stores = is_accessed(instruction, first) && (first.actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) != 0;
    if (written == 0 && !stores) return {};
    return [](const Snapshot& before, Snapshot& after) {
        for (const GeneralRegister& each : general_registers) after.cpu.*each.member = before.cpu.*each.member;
        after.cpu.flags = before.cpu.flags;
        after.operand = before.operand;
    };
}

bool takes_carry(ZydisMnemonic mnemonic) {
    return mnemonic == ZYDIS_MNEMONIC_ADC || mnemonic == ZYDIS_MNEMONIC_SBB || mnemonic == ZYDIS_MNEMONIC_RCL ||
           mnemonic == ZYDIS_MNEMONIC_RCR;
}

} // namespace

void add_integer_faults(const KnownBits& known, const NeededBits& needed, const lifter::Site& site,
                        std::vector<Fault>& faults) {
    const Instruction& instruction = *site.instruction;
    const u32 needed_bits = needed.of_result(instruction);
    if (needed_bits == 0) return;
    if (takes_carry(instruction.mnemonic())) {
        const auto drop = [](Flags& flags) { return std::exchange(flags.cf, false); };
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
