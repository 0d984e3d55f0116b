#pragma once

#include "x87/soft/number.hpp"

namespace podlift::x87::soft {

__extension__ using Uint128 = unsigned __int128;

// A result before rounding: significand * 2^(exponent - 127). The top bit is set unless the value is zero, and the
// lowest stands for all that was lost below it.
struct Wide {
    Uint128 significand = 0;
    int exponent = 0;
    bool negative = false;
};

constexpr std::uint64_t high_half(Uint128 value) { return static_cast<std::uint64_t>(value >> 64); }
constexpr std::uint64_t low_half(Uint128 value) { return static_cast<std::uint64_t>(value); }
constexpr Uint128 join(std::uint64_t high, std::uint64_t low) { return Uint128{high} << 64 | low; }

constexpr Wide widen(Number number) { return {join(number.significand, 0), number.exponent, number.negative}; }

constexpr Wide normalise(Wide value) {
    if (value.significand == 0) return value;
    const std::uint64_t high = high_half(value.significand);
    const int shift = high != 0 ? __builtin_clzll(high) : 64 + __builtin_clzll(low_half(value.significand));
    return {value.significand << shift, value.exponent - shift, value.negative};
}

constexpr Uint128 shift_right_sticky(Uint128 value, int count) {
    if (count >= 128) return value != 0;
    const Uint128 kept = value >> count;
    return kept | (kept << count != value);
}

// Whether a magnitude goes up to the next unit. `fraction` is what lies below the unit, left-aligned.
constexpr bool rounds_up(Rounding rounding, bool negative, bool odd, std::uint64_t fraction) {
    if (rounding == Rounding::nearest) return fraction > integer_bit - odd;
    return rounding != Rounding::chop && ((fraction != 0) & (negative == (rounding == Rounding::down)));
}

// The bits that report a rounding: PE, and C1 if the magnitude grew.
constexpr unsigned rounding_status(bool inexact, bool up) { return inexact * status::inexact | up * status::c1; }

// A significand rounded to some number of bits.
struct Cut {
    std::uint64_t significand; // wraps to zero if it carried
    bool inexact;
    bool up;

    bool carried() const { return up & (significand == 0); }
};

[[gnu::always_inline]] inline Cut cut(Uint128 significand, int precision, Rounding rounding, bool negative) {
    const std::uint64_t high = high_half(significand), low = low_half(significand);
    const std::uint64_t unit = 1ULL << (64 - precision);
    const std::uint64_t fraction = precision == 64 ? low : high << precision | (low != 0);
    const bool up = rounds_up(rounding, negative, (high & unit) != 0, fraction);
    return {(high & -unit) + up * unit, fraction != 0, up};
}

struct Format {
    int precision;
    int bias;
};

// A biased exponent and a left-aligned significand with its integer bit.
struct Rounded {
    std::uint64_t significand;
    unsigned exponent;
};

// This alone raises overflow and underflow. `value` is not zero.
Rounded round_to(Context& context, Wide value, Format format);

// The same, quickly if the result is far from both.
[[gnu::always_inline]] inline Rounded round_quickly_to(Context& context, Wide value, Format format) {
    const int exponent = value.exponent + format.bias;
    if (exponent < 1 || exponent >= 2 * format.bias) [[unlikely]]
        return round_to(context, value, format);
    const Cut normal = cut(value.significand, format.precision, rounding_of(context.control), value.negative);
    context.raised |= rounding_status(normal.inexact, normal.up);
    return {normal.significand | integer_bit, static_cast<unsigned>(exponent + normal.carried())};
}

[[gnu::always_inline]] inline Float80 round(Context& context, Wide value, int precision = 64) {
    const Rounded rounded = round_quickly_to(context, value, {precision, bias});
    return encode(value.negative, rounded.exponent, rounded.significand);
}

// The magnitude of the integer that a finite number below 2^64 rounds to.
std::uint64_t round_to_integer(Context& context, Number number);

} // namespace podlift::x87::soft
