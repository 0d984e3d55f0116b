#pragma once

#include "x87/soft/rounding.hpp"

// 128-bit arithmetic for the transcendentals. Results are chopped and keep a sticky bit; series are good to 100 bits.
namespace podlift::x87::soft {

inline constexpr Wide wide_one{join(integer_bit, 0), 0};

constexpr Wide whole(int value) {
    return normalise({static_cast<Uint128>(value < 0 ? -value : value), 127, value < 0});
}
constexpr Wide with_sign(Wide value, bool negative) { return {value.significand, value.exponent, negative}; }
constexpr Wide times_power_of_2(Wide value, int power) {
    return {value.significand, value.exponent + power, value.negative};
}
constexpr Wide operator-(Wide value) { return with_sign(value, !value.negative); }

bool is_smaller(const Wide& a, const Wide& b); // in magnitude
Wide operator+(const Wide& a, const Wide& b);
Wide operator*(const Wide& a, const Wide& b);
Wide operator/(const Wide& a, const Wide& b);
inline Wide operator-(const Wide& a, const Wide& b) { return a + -b; }

// For |x| up to 1.
Wide sin_series(const Wide& x);
Wide cos_series(const Wide& x);
Wide expm1_series(const Wide& x);

// For |x| up to 1/2.
Wide atan_series(const Wide& x);
Wide atanh_series(const Wide& x);

// Rounds a result that the x87 reports as inexact even where it is not.
Float80 round_inexact(Context& context, const Wide& value);

} // namespace podlift::x87::soft
