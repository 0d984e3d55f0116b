#pragma once

#include <cstring>

#include "harness/faults/fault.hpp"

namespace podlift::harness {

inline i64 sign_extended(u64 value, unsigned bits) { return static_cast<i64>(value << (64 - bits)) >> (64 - bits); }

// A general register, the memory operand or an immediate.
class OperandValue {
public:
    OperandValue(const lifter::Operation& instruction, std::size_t index) : operand_(instruction.operands.at(index)) {
        if (operand_.is_register()) part_ = RegisterPart::of(operand_.reg);
    }

    unsigned bits() const { return operand_.bits; }

    u32 read(const TamperedState& state) const {
        if (operand_.is_immediate()) return operand_.value;
        if (operand_.is_register()) return part_.read(RegistersOf{state.cpu});
        u32 value = 0;
        std::memcpy(&value, state.operand.data(), bits() / 8);
        return value;
    }

    i64 read_signed(const TamperedState& state) const { return sign_extended(read(state), bits()); }

    void write(TamperedState& state, u64 value) const {
        if (operand_.is_memory()) {
            std::memcpy(state.operand.data(), &value, bits() / 8);
            return;
        }
        u32& whole = state.cpu.*general_registers[part_.number].member;
        whole = (whole & ~(part_.mask << part_.shift)) | (static_cast<u32>(value) & part_.mask) << part_.shift;
    }

    // It also sets the flags that a branch is likely to read.
    void write_result(TamperedState& state, u64 value) const {
        write(state, value);
        state.cpu.flags.zf = read(state) == 0;
        state.cpu.flags.sf = read_signed(state) < 0;
    }

private:
    lifter::Operand operand_;
    RegisterPart part_;
};

} // namespace podlift::harness
