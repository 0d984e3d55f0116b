#pragma once

#include <array>
#include <bit>

#include "lifter/flow/program.hpp"
#include "lifter/isa/register_effect.hpp"

namespace podlift::lifter {

// The bits that these bytes have in the register with this number.
inline u32 bits_in(RegisterBytes bytes, unsigned number) {
    u32 bits = 0;
    for (unsigned i = 0; i < 4; ++i) bits |= (bytes.lanes(number) >> i & 1) * 0xffU << 8 * i;
    return bits;
}

// A set of the bits of the general registers and the flags.
struct RegisterBits {
    static RegisterBits all() { return {of_bytes(RegisterBytes::all()).words, ~0U}; }

    static RegisterBits of_bytes(RegisterBytes bytes) {
        RegisterBits bits;
        for (unsigned number = 0; number < 8; ++number) bits.words[number] = bits_in(bytes, number);
        return bits;
    }

    u32 in(Register reg) const { return (words[reg.number] & bits_in(bytes_of(reg), reg.number)) >> 8 * reg.offset; }
    void add(Register reg, u32 bits) {
        words[reg.number] |= bits << 8 * reg.offset & bits_in(bytes_of(reg), reg.number);
    }

    // False if it had them all.
    bool add(const RegisterBits& other) {
        const RegisterBits before = *this;
        for (unsigned i = 0; i < 8; ++i) words[i] |= other.words[i];
        flags |= other.flags;
        return *this != before;
    }

    void remove(const RegisterBits& other) {
        for (unsigned i = 0; i < 8; ++i) words[i] &= ~other.words[i];
        flags &= ~other.flags;
    }

    bool operator==(const RegisterBits&) const = default;

    std::array<u32, 8> words{};
    u32 flags = 0;
};

inline u32 sign_bit(const Operand& operand) { return 1U << (operand.bits - 1); }

// The highest bit of a value, and all below it.
inline u32 bits_up_to(u64 value) { return value >> 31 != 0 ? ~0U : (1U << std::bit_width(value)) - 1; }

// The last operand, if it is an immediate that no code patches.
inline std::optional<u32> constant_of(const Site& site) {
    const auto operands = site.instruction->visible();
    if (operands.empty() || !operands.back().is_immediate() || site.patched_immediate) return std::nullopt;
    return operands.back().value;
}

} // namespace podlift::lifter
