#pragma once

#include <cstring>

#include "harness/faults/fault.hpp"

namespace podlift::harness {

inline i64 sign_extended(u64 value, unsigned bits) { return static_cast<i64>(value << (64 - bits)) >> (64 - bits); }

// A general register, the memory operand or an immediate.
class OperandValue {
public:
    OperandValue(const lifter::Operation& instruction, std::size_t index) : operand_(instruction.operands.at(index)) {}

    unsigned bits() const { return operand_.bits; }

    u32 read(const TamperedState& state) const {
        if (operand_.is_immediate()) return operand_.value;
        if (operand_.is_register()) return register_value(state.cpu, operand_.reg);
        u32 value = 0;
        std::memcpy(&value, state.operand.data(), bits() / 8);
        return value;
    }

    i64 read_signed(const TamperedState& state) const { return sign_extended(read(state), bits()); }

    void write(TamperedState& state, u64 value) const {
        if (operand_.is_memory()) {
            std::memcpy(state.operand.data(), &value, bits() / 8);
        } else {
            set_register(state.cpu, operand_.reg, static_cast<u32>(value));
        }
    }

    // It also sets the flags that a branch is likely to read.
    void write_result(TamperedState& state, u64 value) const {
        write(state, value);
        state.cpu.flags.zf = read(state) == 0;
        state.cpu.flags.sf = read_signed(state) < 0;
    }

private:
    lifter::Operand operand_;
};

} // namespace podlift::harness
