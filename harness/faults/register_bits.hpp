#pragma once

#include <array>
#include <bit>

#include "harness/engines/operands.hpp"
#include "lifter/flow/program.hpp"
#include "lifter/isa/register_effect.hpp"

namespace podlift::harness {

// A set of the bits of the general registers and the flags.
struct RegisterBits {
    static RegisterBits all() { return {of_bytes(~0U).words, ~0U}; }

    static RegisterBits of_bytes(lifter::RegisterBytes bytes) {
        RegisterBits bits;
        for (unsigned i = 0; i < 32; ++i) bits.words[i / 4] |= (bytes >> i & 1) * 0xffU << i % 4 * 8;
        return bits;
    }

    u32 in(lifter::Register reg) const {
        const RegisterPart part = RegisterPart::of(reg);
        return words[part.number] >> part.shift & part.mask;
    }

    void add(lifter::Register reg, u32 bits) {
        const RegisterPart part = RegisterPart::of(reg);
        words[part.number] |= (bits & part.mask) << part.shift;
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

inline u32 sign_bit(const lifter::Operand& operand) { return 1U << (operand.bits - 1); }

// The highest bit of a value, and all below it.
inline u32 bits_up_to(u64 value) { return value >> 31 != 0 ? ~0U : (1U << std::bit_width(value)) - 1; }

// The last operand, if it is an immediate that no code patches.
inline std::optional<u32> constant_of(const lifter::Site& site) {
    const auto operands = site.instruction->visible();
    if (operands.empty() || !operands.back().is_immediate() || site.patched_immediate) return std::nullopt;
    return operands.back().value;
}

// Where control goes from an instruction that neither calls, returns nor jumps through a pointer; else nothing.
inline std::vector<Address> plain_successors(const lifter::Site& site) {
    if (!site.instruction || !site.instruction->is_supported() || site.patched_displacement) return {};
    if (site.flow == lifter::Flow::next) return {site.instruction->next()};
    const auto target = site.instruction->direct_target();
    if (!target || site.patched_immediate || site.instruction->flow() == lifter::Flow::call) return {};
    return site.flow == lifter::Flow::branch ? std::vector{*target, site.instruction->next()} : std::vector{*target};
}

} // namespace podlift::harness
