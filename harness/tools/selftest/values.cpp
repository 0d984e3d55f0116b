#include "harness/tools/selftest/values.hpp"

#include <algorithm>

namespace podlift::harness::selftest {
namespace {

constexpr u64 integer_bit = u64{1} << 63;
constexpr int bias = 16383, special_exponent = 0x7fff;
constexpr u16 sign_bit = 0x8000;
constexpr u16 exception_flags = 0x3f, precision_flag = 0x20, stack_fault_flag = 0x40, codes_and_top = 0x7f00;

u64 low_bits(unsigned count) { return ~u64{0} >> (64 - count); }

} // namespace

u64 seed_of(std::span<const u8> bytes) {
    u64 seed = 0;
    for (const u8 byte : bytes) seed = scramble(seed + byte + golden_gamma);
    return seed;
}

u64 Values::integer(unsigned width) {
    u64 value = bits();
    switch (below(8)) {
    case 0: value = between(-2, 2); break;
    case 1: value = (u64{1} << (width - 1)) + between(-2, 1); break;
    case 2:
        value = u64{1} << below(width);
        value += between(-1, 1);
        break;
    case 3: value = below(70); break; // a count
    case 4: value = static_cast<i64>(value) >> (63 - below(width)); break;
    default: break;
    }
    return value & low_bits(width);
}

u64 Values::packed(unsigned width) {
    const unsigned lane = std::min(width, one_of({8U, 16U, 32U, 64U}));
    u64 value = 0;
    for (unsigned shift = 0; shift < width; shift += lane) value |= integer(lane) << shift;
    return value;
}

// Short ones give exact results and ties; runs of ones give carries.
u64 Values::significand() {
    const int length = one_in(4) ? between(1, 64) : one_of({1, 3, 12, 24, 24, 25, 32, 53, 53, 54, 64, 64});
    const u64 pattern = one_in(4) ? integer(64) : bits();
    const u64 kept = pattern & ~u64{0} << (64 - length);
    return (one_in(8) ? kept + between(-1, 1) : kept) | integer_bit;
}

x87::Float80 Values::real() {
    u64 digits = significand();
    int exponent = bias;
    switch (below(32)) {
    case 0:
    case 1:
        exponent = 0;
        digits = 0;
        break;
    case 2:
        exponent = special_exponent;
        digits = integer_bit;
        break;
    case 3: // either kind of NaN
        exponent = special_exponent;
        digits |= 1;
        break;
    case 4: // denormal, or pseudo-denormal if it is not shifted
        exponent = 0;
        digits >>= below(64);
        break;
    case 5: // the integer bit contradicts the exponent
        exponent = one_of({0, special_exponent, between(1, 0x7ffe), bias});
        if (exponent != 0) digits &= ~integer_bit;
        break;
    case 6: exponent = one_in(2) ? between(1, 70) : between(0x7ff8, 0x7ffe); break;
    case 7: exponent = between(1, 0x7ffe); break;
    case 8:
    case 9: // where the narrower formats end
        exponent += one_of({-1074, -1022, -700, -149, -126, 15, 31, 59, 63, 127, 700, 1023});
        exponent += between(-2, 1);
        break;
    case 10:
    case 11:
    case 12: exponent += between(-70, 70); break;
    default: exponent += one_in(2) ? between(-3, 3) : between(-14, 30); break;
    }
    return {digits, static_cast<u16>(exponent | (one_in(2) ? sign_bit : 0))};
}

x87::Float80 Values::real_beside(x87::Float80 other) {
    if (!one_in(3)) return real();
    if (one_in(2)) other.significand ^= integer(between(1, 63));
    const int distance = one_of({0, 0, 0, 1, 24, 25, 53, 54, 64, 65});
    if ((other.sign_exponent & special_exponent) > distance) other.sign_exponent -= distance;
    if (one_in(2)) other.sign_exponent ^= sign_bit;
    return other;
}

u64 Values::narrow_real_beside(x87::Float80 other, unsigned width) {
    const unsigned fraction_bits = width == 32 ? 23 : 52;
    const int highest = width == 32 ? 0xff : 0x7ff;
    const x87::Float80 wide = real_beside(other);
    const u64 exponent = std::clamp((wide.sign_exponent & special_exponent) - bias + highest / 2, 0, highest);
    return u64{wide.sign_exponent} >> 15 << (width - 1) | exponent << fraction_bits |
           (wide.significand >> (63 - fraction_bits) & low_bits(fraction_bits));
}

x87::Bcd Values::decimal() {
    x87::Bcd number{0, static_cast<u16>(one_in(2) ? sign_bit : 0)};
    const bool has_only_nines = one_in(8);
    for (int place = between(0, 18); place-- > 0;) {
        const u64 digit = has_only_nines ? 9 : below(10);
        if (place < 16) number.low |= digit << 4 * place;
        if (place >= 16) number.high |= digit << 4 * (place - 16);
    }
    return number;
}

u16 Values::control_word() {
    // The fast model has a tier of its own for 53 bits rounded to nearest.
    u16 word = 0x27f;
    if (!one_in(4)) {
        word = 0x7f | one_of({0, 2, 3}) << 8;
        word |= below(4) << 10;
    }
    if (one_in(6)) word &= ~(one_in(4) ? below(64) : 1 << below(6));
    return word;
}

x87::State Values::fpu(unsigned operands) {
    x87::State state{.control = control_word()};
    const u16 raised = one_in(4) ? bits() : one_in(4) ? 0 : precision_flag;
    state.status = (bits() & codes_and_top) | (raised & ((state.control & exception_flags) | stack_fault_flag));
    state.st(0) = real();
    for (unsigned i = 1; i < 8; ++i) {
        state.st(i) = i < operands ? real_beside(state.st(0)) : x87::Float80{bits(), static_cast<u16>(bits())};
    }
    const unsigned depth = one_in(8) ? between(0, 8) : std::max<unsigned>(operands, below(8));
    for (unsigned i = 0; i < depth; ++i) state.occupied |= 1 << state.physical(i);
    if (one_in(16)) state.occupied = one_in(2) ? 0xff : bits();
    return state;
}

} // namespace podlift::harness::selftest
