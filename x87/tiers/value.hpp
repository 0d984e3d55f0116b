#pragma once

#include "x87/soft/number.hpp"
#include "x87/tiers/host_doubles.hpp"

// A traced or unoptimised build keeps its state in memory anyway, and compiles faster without forced inlining.
#if defined(PODLIFT_TRACE) || !defined(__OPTIMIZE__)
#define PODLIFT_X87_INLINE inline
#define PODLIFT_X87_LAMBDA
#else
#define PODLIFT_X87_INLINE [[gnu::always_inline]] inline
#define PODLIFT_X87_LAMBDA __attribute__((always_inline))
#endif

// Stronger than [[likely]]: a compiler must not give up a register on the inline path for the sake of a call.
#define PODLIFT_X87_USUALLY(...) __builtin_expect_with_probability(__VA_ARGS__, 1, 0.9999)

namespace podlift::x87::tiers {

// A register of the fast model, in one of three forms.
//   narrow: the double hi; lo is +0.
//   wide:   hi + lo, which has at most 64 bits; |lo| is at most half of hi's last place.
//   boxed:  any 80 bits. hi is a NaN, which fails every range test; lo is not +0.
// Unboxed values are multiples of 2^-764 below 2^701, so that no step with them overflows or is denormal.
// Functions that are not inlined take hi and lo apart: g++ would build such an argument in memory, on every path.
struct Value {
    double hi = 0;
    double lo = 0;
};

PODLIFT_X87_INLINE std::uint64_t bits_of(double value) { return __builtin_bit_cast(std::uint64_t, value); }
PODLIFT_X87_INLINE double from_bits(std::uint64_t bits) { return __builtin_bit_cast(double, bits); }
PODLIFT_X87_INLINE bool is_narrow(Value value) { return bits_of(value.lo) == 0; }
PODLIFT_X87_INLINE bool is_boxed(Value value) { return __builtin_isnan(value.hi); }
PODLIFT_X87_INLINE bool is_zero(double value) { return bits_of(value) << 1 == 0; }

// The exponent field and the first bits of the fraction: one unsigned comparison of it is a range test.
PODLIFT_X87_INLINE std::uint32_t size_of(double value) { return static_cast<std::uint32_t>(bits_of(value) >> 31); }
constexpr std::uint32_t size_of_power(int exponent) { return static_cast<std::uint32_t>(1023 + exponent) << 21; }

inline constexpr int largest_exponent = 700;
inline constexpr std::uint32_t smallest_size = size_of_power(-largest_exponent);
inline constexpr std::uint32_t size_range = size_of_power(largest_exponent) - smallest_size;

PODLIFT_X87_INLINE bool is_in_range(double value) { return size_of(value) - smallest_size < size_range; }

// Whether it rounds to a normal float.
PODLIFT_X87_INLINE bool fits_float(double value) {
    return size_of(value) - size_of_power(-126) < size_of_power(127) - size_of_power(-126);
}

// The rounded sum, and exactly what the rounding lost (Knuth).
PODLIFT_X87_INLINE Value two_sum(double a, double b) {
    const double sum = a + b, b_part = sum - a;
    return {sum, (a - (sum - b_part)) + (b - b_part)};
}

// The same, if a is a multiple of b's last place (Dekker).
PODLIFT_X87_INLINE Value ordered_two_sum(double a, double b) {
    const double sum = a + b;
    return {sum, (a - sum) + b};
}

// Two parts of at most 26 bits each (Veltkamp).
PODLIFT_X87_INLINE Value split(double value) {
    const double scaled = rounded_product(value, 0x1p27 + 1), high = scaled - (scaled - value);
    return {high, value - high};
}

PODLIFT_X87_INLINE Value from_integer(std::int64_t value) {
    return ordered_two_sum(static_cast<double>(value >> 32) * 0x1p32, static_cast<std::uint32_t>(value));
}

// hi + lo rounded to odd. Rounding that to 51 bits or fewer, in any direction, is the same as rounding hi + lo.
inline double rounded_to_odd(Value value) {
    const std::uint64_t bits = bits_of(value.hi), inexact = value.lo != 0;
    const std::uint64_t towards_zero = (bits ^ bits_of(value.lo)) >> 63 & inexact;
    return from_bits((bits - towards_zero) | inexact);
}

[[gnu::const]] Value to_value(Float80 value) noexcept;
[[gnu::const]] Float80 to_float80(double hi, double lo) noexcept;

// These keep what makes an operand raise an exception: that it is signalling, or denormal in its own format.
[[gnu::const]] Value to_value(soft::Number number) noexcept;
[[gnu::const]] soft::Number to_number(double hi, double lo) noexcept;

[[gnu::const]] Value negated(double hi, double lo) noexcept;

} // namespace podlift::x87::tiers
