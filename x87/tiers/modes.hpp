#pragma once

#include "x87/tiers/pairs.hpp"

// The inline arithmetic of each mode. A function gives false if it cannot be sure of the result. Its caller tests the
// result's range, and so also finds a box.
namespace podlift::x87::tiers {

// A mode is the fields of the control word for precision and rounding.
inline constexpr unsigned mode_mask = 0xf00;
inline constexpr unsigned nearest_24 = 0x000, nearest_53 = 0x200, nearest_64 = 0x300, chop_24 = 0xc00;

// While the gate is open, a value with a reach of r is a multiple of 2^-r, and at most 2^r. A result whose reach is
// within the range needs no test.
inline constexpr unsigned integer_reach = 32, float_reach = 149, any_reach = largest_exponent;

// What is known of a value is nearly always a constant to the compiler, which then drops the tests that it rules out.
// It is copied field by field, which keeps a compiler from treating it as a block of memory.
struct Register {
    PODLIFT_X87_INLINE Register(Value value, unsigned width = 64, unsigned reach = any_reach,
                                bool is_long_integer = false)
        : value{value.hi, value.lo}, width(width), reach(reach), is_long_integer(is_long_integer) {}
    PODLIFT_X87_INLINE Register(const Register& other)
        : Register(other.value, other.width, other.reach, other.is_long_integer) {}
    PODLIFT_X87_INLINE Register& operator=(const Register& other) {
        value.hi = other.value.hi;
        value.lo = other.value.lo;
        width = other.width;
        reach = other.reach;
        is_long_integer = other.is_long_integer;
        return *this;
    }

    // While the gate is open, this means that it is narrow or boxed. A box makes the result a NaN.
    PODLIFT_X87_INLINE bool is_not_wide() const { return width <= 53 || PODLIFT_X87_USUALLY(is_narrow(value)); }

    Value value;
    unsigned width; // While the gate is open it has at most so many significant bits.
    unsigned reach;
    bool is_long_integer;
};

// The sum of a 64-bit integer and a narrow value, rounded once, or else a NaN.
inline double wide_sum(double hi, double lo, double narrow) {
    const Value high = two_sum(hi, narrow);
    const double low = high.lo + lo;
    // lo is a whole number of 11 bits, so in this range both terms of `low` lie within 53 places.
    if (PODLIFT_X87_USUALLY(size_of(narrow) - size_of_power(14) < size_of_power(90) - size_of_power(14)))
        return high.hi + low;
    // A zero would lose its sign.
    return low - high.lo == lo && low - lo == high.lo && high.hi != 0 ? high.hi + low : __builtin_nan("");
}

// Rounded once: with a factor of 24 bits, every step but the first and the last is exact. A zero may have the wrong
// sign, but the test of a product's range refuses it.
inline double wide_product(double hi, double lo, double factor) {
    const Value parts = split(hi);
    const double high = rounded_product(hi, factor);
    return high + (((parts.hi * factor - high) + parts.lo * factor) + lo * factor);
}

template <Operation Op>
PODLIFT_X87_INLINE bool takes_long_integer(const Register& a, const Register& b) {
    if (Op == Operation::mul) return (a.is_long_integer && b.width <= 24) || (b.is_long_integer && a.width <= 24);
    return Op != Operation::div && (a.is_long_integer || b.is_long_integer);
}

// Gives the double that is nearest to the result.
template <Operation Op>
PODLIFT_X87_INLINE bool try_53_bits(const Register& a, const Register& b, double& result) {
    const Value x = a.value, y = Op == Operation::sub ? Value{-b.value.hi, -b.value.lo} : b.value;
    if (takes_long_integer<Op>(a, b)) {
        // Each choice is between numbers. One between two objects takes their addresses, which keeps them in memory.
        const Value wide{a.is_long_integer ? x.hi : y.hi, a.is_long_integer ? x.lo : y.lo};
        const double narrow = a.is_long_integer ? y.hi : x.hi;
        result = Op == Operation::mul ? wide_product(wide.hi, wide.lo, narrow) : wide_sum(wide.hi, wide.lo, narrow);
        return a.is_long_integer ? b.is_not_wide() : a.is_not_wide();
    }
    result = Op == Operation::mul ? rounded_product(x.hi, y.hi) : Op == Operation::div ? x.hi / y.hi : x.hi + y.hi;
    return a.is_not_wide() && b.is_not_wide();
}

// Whether the product of two narrow values has no more bits than a double.
PODLIFT_X87_INLINE bool is_exact_product(double a, double b) {
    constexpr std::uint64_t hidden_bit = 1ULL << 52;
    return __builtin_ctzll(bits_of(a) | hidden_bit) + __builtin_ctzll(bits_of(b) | hidden_bit) >= 53;
}

// It rounds twice, which is the same as once unless the first lands on a boundary of the second without being exact.
template <unsigned Mode, Operation Op>
PODLIFT_X87_INLINE bool try_24_bits(const Register& a, const Register& b, double& result) {
    constexpr Rounding rounding = rounding_of(Mode);
    double first = 0;
    if (!try_53_bits<Op>(a, b, first)) return false;
    result = with_24_bits(first, rounding);
    // Rounding can turn a NaN into anything.
    if (a.reach == any_reach || b.reach == any_reach) {
        if (!PODLIFT_X87_USUALLY(first == first)) return false;
    }
    if (takes_long_integer<Op>(a, b)) return PODLIFT_X87_USUALLY(!is_on_boundary(first, rounding));

    const double x = a.value.hi, y = Op == Operation::sub ? -b.value.hi : b.value.hi;
    const bool are_floats = a.width <= 24 && b.width <= 24;
    if (Op == Operation::div) return are_floats || PODLIFT_X87_USUALLY(!is_on_boundary(first, rounding));
    if (Op == Operation::mul)
        return a.width + b.width <= 53 ||
               PODLIFT_X87_USUALLY(!is_on_boundary(first, rounding) || is_exact_product(x, y));
    if (rounding == Rounding::down && first == 0) return false; // for its sign
    if (rounding == Rounding::nearest && are_floats) return true;
    return PODLIFT_X87_USUALLY((first - x == y && first - y == x) || !is_on_boundary(first, rounding));
}

// The same as two_product, for a second factor of at most 26 bits.
PODLIFT_X87_INLINE Value short_product(double a, double b) {
    const double product = rounded_product(a, b);
    const Value x = split(a);
    return {product, (x.hi * b - product) + x.lo * b};
}

// What the widths rule out is not computed.
template <Operation Op>
PODLIFT_X87_INLINE Estimate estimate_of(const Register& a, const Register& b) {
    const bool a_is_narrow = a.width <= 53, b_is_narrow = b.width <= 53;
    const Value x = a.value, y = Op == Operation::sub ? Value{-b.value.hi, -b.value.lo} : b.value;
    if (Op == Operation::mul && (a.width <= 26 || b.width <= 26)) {
        const Value other{b.width <= 26 ? x.hi : y.hi, b.width <= 26 ? x.lo : y.lo};
        const double factor = b.width <= 26 ? y.hi : x.hi;
        const Value high = short_product(other.hi, factor);
        return {
            a_is_narrow && b_is_narrow ? high : ordered_two_sum(high.hi, high.lo + rounded_product(other.lo, factor)),
            true};
    }
    if (a_is_narrow && b_is_narrow && Op != Operation::div)
        return {Op == Operation::mul ? two_product(x.hi, y.hi) : two_sum(x.hi, y.hi), true};
    return estimate<Op>({a.value.hi, a_is_narrow ? 0 : a.value.lo}, {b.value.hi, b_is_narrow ? 0 : b.value.lo});
}

// For 64 bits, and for directed rounding to 53. A result of zero is not to be trusted.
template <unsigned Mode, Operation Op>
PODLIFT_X87_INLINE bool try_pairs(const Register& a, const Register& b, Value& value) {
    constexpr Rounding rounding = rounding_of(Mode);
    const Estimate unrounded = estimate_of<Op>(a, b);
    if constexpr (precision_of(Mode) == 64 && rounding == Rounding::nearest) {
        // A guess at the binade is ready long before the estimate is.
        const double guess = power_below(on_host<Op>(a.value.hi, b.value.hi));
        const Result result = round_to_64(unrounded, guess);
        value = result.value;
        const bool guessed_right = (bits_of(value.hi) << 1) - (bits_of(guess) << 1) - 1 < (1ULL << 53) - 1;
        return PODLIFT_X87_USUALLY(guessed_right && result.certain);
    } else {
        const Result result = precision_of(Mode) == 64 ? round_directed_to_64(unrounded, rounding)
                                                       : round_directed_to_53(unrounded, rounding);
        value = result.value;
        return PODLIFT_X87_USUALLY(result.certain && is_in_range(unrounded.value.hi));
    }
}

} // namespace podlift::x87::tiers
