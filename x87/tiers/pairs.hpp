#pragma once

#include "x87/operands.hpp"
#include "x87/tiers/value.hpp"
#include "x87/words.hpp"

// Arithmetic on pairs of doubles, and its rounding to each precision in each direction.
namespace podlift::x87::tiers {

// A result before the x87 rounds it, with hi the nearest double to hi + lo.
struct Estimate {
    Value value;
    bool exact; // otherwise it is within 2^-100 of the result, relatively
};

// `lost` is what rounding took from the estimate, and may itself be rounded.
struct Result {
    Value value;
    double lost = 0;
    bool certain = false;
};

inline constexpr std::uint64_t exponent_mask = 0x7ffULL << 52;
inline constexpr std::uint64_t float_unit = 1ULL << 29; // a float's last place among a double's bits

PODLIFT_X87_INLINE double magnitude(double value) { return __builtin_fabs(value); }

PODLIFT_X87_INLINE Value two_product(double a, double b) {
    const double product = rounded_product(a, b);
#ifdef __FP_FAST_FMA
    return {product, __builtin_fma(a, b, -product)};
#else
    const Value x = split(a), y = split(b);
    return {product, ((x.hi * y.hi - product) + (x.hi * y.lo + x.lo * y.hi)) + x.lo * y.lo};
#endif
}

PODLIFT_X87_INLINE Estimate sum(Value a, Value b) {
    const Value high = two_sum(a.hi, b.hi);
    // The three small terms span 13 bits more than the distance between the exponents.
    constexpr std::uint32_t overlap = 38 << 21;
    const bool exact = size_of(a.hi) - size_of(b.hi) + overlap <= 2 * overlap || (a.lo == 0 && b.lo == 0);
    return {ordered_two_sum(high.hi, high.lo + (a.lo + b.lo)), exact};
}

// A narrow value of at most 40 bits, as every float and 32-bit integer is.
PODLIFT_X87_INLINE bool is_short(Value value) { return (bits_of(value.hi) << 51 | bits_of(value.lo)) == 0; }

PODLIFT_X87_INLINE Estimate product(Value a, Value b) {
    const Value high = two_product(a.hi, b.hi);
    if (is_narrow(a) && is_narrow(b)) return {high, true};
    const double cross = rounded_product(a.hi, b.lo) + rounded_product(a.lo, b.hi);
    return {ordered_two_sum(high.hi, high.lo + cross), is_short(a) || is_short(b)};
}

PODLIFT_X87_INLINE Estimate quotient(Value a, Value b) {
    const double first = a.hi / b.hi;
    const Value back = two_product(first, b.hi);
    const double rest = ((a.hi - back.hi) - back.lo) + (a.lo - rounded_product(first, b.lo));
    return {ordered_two_sum(first, rest / b.hi), rest == 0 && is_narrow(a) && is_narrow(b)};
}

PODLIFT_X87_INLINE Estimate root(Value a) {
    if (!(a.hi > 0)) return {};
    const double first = __builtin_sqrt(a.hi);
    const Value back = two_product(first, first);
    const double rest = ((a.hi - back.hi) - back.lo) + a.lo;
    return {ordered_two_sum(first, rest / (2 * first)), rest == 0 && is_narrow(a)};
}

template <Operation Op>
PODLIFT_X87_INLINE Estimate estimate(Value a, Value b) {
    if constexpr (Op == Operation::add) return sum(a, b);
    if constexpr (Op == Operation::sub) return sum(a, {-b.hi, -b.lo});
    if constexpr (Op == Operation::mul) return product(a, b);
    return quotient(a, b);
}

// An inexact estimate decides a rounding unless it lies this near to half-way, in last places.
inline constexpr double margin = 0x1p-24;
// A relative difference from an inexact estimate is real if it is more than this.
inline constexpr double noise = 0x1p-96;

PODLIFT_X87_INLINE double power_below(double value) { return from_bits(bits_of(value) & exponent_mask); }

// The greatest power of two that the value reaches. It is not hi's if hi is one itself and lo points to zero.
PODLIFT_X87_INLINE double binade_of(Value value) {
    return power_below(from_bits(bits_of(value.hi) - ((bits_of(value.hi) ^ bits_of(value.lo)) >> 63)));
}

PODLIFT_X87_INLINE Result round_to_64(Estimate estimate, double binade) {
    const auto [hi, lo] = estimate.value;
    // Its last place is the result's. hi is an even number of those, so ties go the right way.
    const double aligner = binade * 0x1.8p-11;
    const double kept = (lo + aligner) - aligner, lost = lo - kept;
    return {{hi, kept}, lost, estimate.exact || magnitude(lost) < binade * (0x1p-63 * (0.5 - margin))};
}

PODLIFT_X87_INLINE Result round_to_53(Estimate estimate) {
    const auto [hi, lo] = estimate.value;
    return {{hi}, lo, estimate.exact || hi + rounded_product(lo, 1 + margin) == hi};
}

PODLIFT_X87_INLINE Result round_directed_to_53(Estimate estimate, Rounding rounding) {
    const auto [hi, lo] = estimate.value;
    const bool inexact = lo != 0, inwards = inexact & ((lo < 0) != (hi < 0));
    const bool away = inexact & (rounding != Rounding::chop) & ((hi < 0) == (rounding == Rounding::down));
    const double kept = from_bits(bits_of(hi) - inwards + away);
    return {{kept}, (hi - kept) + lo, estimate.exact || magnitude(lo) > magnitude(hi) * noise};
}

PODLIFT_X87_INLINE Result round_directed_to_64(Estimate estimate, Rounding rounding) {
    const double binade = binade_of(estimate.value), unit = binade * 0x1p-63;
    const Result nearest = round_to_64(estimate, binade);
    const bool goes_up = rounding == Rounding::up || (rounding == Rounding::chop && estimate.value.hi < 0);
    const double step = goes_up ? (nearest.lost > 0 ? unit : 0) : (nearest.lost < 0 ? -unit : 0);
    return {{nearest.value.hi, nearest.value.lo + step},
            nearest.lost - step,
            estimate.exact || magnitude(nearest.lost) > binade * (2 * noise)};
}

// It stays in a vector register, which a move to a general one and back would not.
PODLIFT_X87_INLINE double with_24_bits(double value, Rounding rounding) {
    using Doubles = double __attribute__((vector_size(16)));
    using Words = std::uint64_t __attribute__((vector_size(16)));
    const auto bits = __builtin_bit_cast(Words, Doubles{value});
    Words raised = bits;
    if (rounding == Rounding::nearest) raised += float_unit / 2 - 1 + (bits / float_unit & 1);
    if (rounding == Rounding::up) raised += ((bits >> 63) - 1) & (float_unit - 1);
    if (rounding == Rounding::down) raised += -(bits >> 63) & (float_unit - 1);
    return __builtin_bit_cast(Doubles, raised & -float_unit)[0];
}

// Whether a number a trace to either side of this double would be rounded to 24 bits differently.
PODLIFT_X87_INLINE bool is_on_boundary(double value, Rounding rounding) {
    return bits_of(value) % float_unit == (rounding == Rounding::nearest ? float_unit / 2 : 0);
}

PODLIFT_X87_INLINE Result round_to_24(Estimate estimate, Rounding rounding) {
    const auto [hi, lo] = estimate.value;
    const double kept = with_24_bits(rounded_to_odd(estimate.value), rounding);
    return {{kept},
            (hi - kept) + lo,
            estimate.exact || !is_on_boundary(hi, rounding) || magnitude(lo) > magnitude(hi) * noise};
}

PODLIFT_X87_INLINE Result round(Estimate estimate, unsigned control) {
    if (!is_in_range(estimate.value.hi) || (control & status::inexact) == 0) return {};
    const Rounding rounding = rounding_of(control);
    if (precision_of(control) == 24) return round_to_24(estimate, rounding);
    if (precision_of(control) == 53)
        return rounding == Rounding::nearest ? round_to_53(estimate) : round_directed_to_53(estimate, rounding);
    return rounding == Rounding::nearest ? round_to_64(estimate, binade_of(estimate.value))
                                         : round_directed_to_64(estimate, rounding);
}

template <Operation Op>
PODLIFT_X87_INLINE double on_host(double a, double b) {
    return Op == Operation::add ? a + b : Op == Operation::sub ? a - b : Op == Operation::mul ? a * b : a / b;
}

} // namespace podlift::x87::tiers
