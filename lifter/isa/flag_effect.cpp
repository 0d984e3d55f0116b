#include "lifter/isa/flag_effect.hpp"

namespace podlift::lifter {
namespace {

constexpr u32 carry = 1 << 0, adjust = 1 << 4, direction = 1 << 10, overflow = 1 << 11;
constexpr u32 modelled = arithmetic_flags | direction;

// The listed masks do not depend on the count, and call OF undefined even for a count of 1.
FlagEffect shift_effect(const Operation& instruction, u32 count) {
    if (count == 0) return {};
    const Kind kind = instruction.kind;
    const u32 width = instruction.operands[0].bits;
    u32 undefined = count > 1 ? overflow : 0;
    if (instruction.category == Category::rotate) {
        const bool through_carry = kind == Kind::rcl || kind == Kind::rcr;
        return {through_carry ? carry : 0, (carry | overflow) & ~undefined, undefined};
    }
    undefined |= adjust;
    if (kind == Kind::shld || kind == Kind::shrd) {
        if (count > width) undefined = arithmetic_flags;
    } else if (kind != Kind::sar && count >= width) {
        undefined |= carry;
    }
    return {0, arithmetic_flags & ~undefined, undefined};
}

} // namespace

CountSource count_source(const Operation& instruction) {
    if (instruction.is_repeated()) return instruction.address_width == 16 ? CountSource::cx : CountSource::ecx;
    if (!instruction.is_shift_or_rotate() || !instruction.is_supported()) return CountSource::none;
    if (instruction.encoding.immediates[0].bits != 0) return CountSource::immediate;
    return instruction.visible().back().is_register() ? CountSource::cl : CountSource::one;
}

FlagEffect flag_effect(const Operation& instruction, u32 count) {
    const CountSource source = count_source(instruction);
    if (instruction.is_repeated()) {
        if (count == 0) return {};
    } else if (source != CountSource::none) {
        return shift_effect(instruction, source == CountSource::one ? 1 : count & 31);
    }
    const ListedFlags& flags = instruction.listed_flags;
    FlagEffect effect{flags.tested & modelled, (flags.computed | flags.constant) & modelled,
                      flags.undefined & modelled};
    // A repeated comparison tests only the ZF that it has just set, and sbb does not read AF.
    if (instruction.is_repeated()) effect.reads &= direction;
    if (instruction.kind == Kind::sbb) effect = {carry, arithmetic_flags, 0};
    return effect;
}

bool has_undefined_result(const Operation& instruction, u32 count) {
    switch (instruction.kind) {
    case Kind::bswap: return instruction.operands[0].bits == 16;
    case Kind::shld:
    case Kind::shrd: return count % 32 > instruction.operands[0].bits;
    default: return false;
    }
}

} // namespace podlift::lifter
