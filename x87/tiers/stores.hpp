#pragma once

#include "x87/tiers/pairs.hpp"

// Conversions to the formats of memory, where doubles are enough for them.
namespace podlift::x87::tiers {

// A value rounded for memory, and a double of the sign of what that took from it.
template <class T>
struct Attempt {
    T value{};
    double lost = 0;
    bool succeeded = false;

    PODLIFT_X87_INLINE bool has_grown(double from) const {
        return (bits_of(lost) ^ bits_of(from)) >> 63 != 0 && !is_zero(lost);
    }
};

PODLIFT_X87_INLINE Attempt<Float64> attempt(Value value, Rounding rounding, Float64) {
    if (is_boxed(value)) return {};
    if (is_narrow(value)) return {{bits_of(value.hi)}, 0, true};
    const Value nearest = ordered_two_sum(value.hi, value.lo);
    if (rounding == Rounding::nearest) return {{bits_of(nearest.hi)}, nearest.lo, true};
    const Result directed = round_directed_to_53({nearest, true}, rounding);
    return {{bits_of(directed.value.hi)}, directed.lost, true};
}

PODLIFT_X87_INLINE Attempt<Float32> attempt(Value value, Rounding rounding, Float32) {
    if (!(fits_float(value.hi) || is_zero(value.hi))) return {};
    const double odd = rounded_to_odd(value);
    const auto nearest = static_cast<float>(rounding == Rounding::nearest ? odd : with_24_bits(odd, rounding));
    return {{__builtin_bit_cast(std::uint32_t, nearest)}, odd - nearest, true};
}

template <class Integer>
    requires requires(Integer integer) { integer + 1; }
PODLIFT_X87_INLINE Attempt<Integer> attempt(Value value, Rounding rounding, Integer) {
    if (size_of(value.hi) >= size_of_power(50)) return {};
    const double odd = rounded_to_odd(value);
    double whole = (odd + 0x1.8p52) - 0x1.8p52;
    if (rounding == Rounding::chop) whole = static_cast<double>(static_cast<std::int64_t>(odd));
    if (rounding == Rounding::down) whole -= whole > odd;
    if (rounding == Rounding::up) whole += whole < odd;
    const auto integer = static_cast<std::int64_t>(whole);
    return {static_cast<Integer>(integer), odd - whole, static_cast<Integer>(integer) == integer};
}

PODLIFT_X87_INLINE Attempt<Bcd> attempt(Value, Rounding, Bcd) { return {}; }

} // namespace podlift::x87::tiers
