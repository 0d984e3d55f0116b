#include "x87/soft/constants.hpp"
#include "x87/soft/operations.hpp"
#include "x87/soft/series.hpp"

namespace podlift::x87::soft {
namespace {

// For |x| up to 1/2.
Wide log2_1_plus(const Wide& x) { return times_power_of_2(atanh_series(x / (whole(2) + x)) * log2_e, 1); }

// For positive x.
Wide log2_of(const Wide& x) {
    const bool above_three_halves = (high_half(x.significand) & quiet_bit) != 0;
    const int power = x.exponent + above_three_halves;
    return whole(power) + log2_1_plus(times_power_of_2(x, -power) - wide_one);
}

// A logarithm, which may be zero or infinite.
struct Logarithm {
    Wide value;
    bool is_infinite = false;
};

Float80 times_logarithm(Context& context, Number y, Number x, const Logarithm& logarithm) {
    const bool negative = y.negative != logarithm.value.negative;
    const bool has_zero = y.is_zero() || (!logarithm.is_infinite && logarithm.value.significand == 0);
    const bool has_infinity = y.is_infinity() || logarithm.is_infinite;
    if (has_zero && has_infinity) return invalid(context);
    if (y.is_finite() && logarithm.is_infinite && logarithm.value.negative) {
        context.raised |= status::zero_divide;
        return infinity(negative);
    }
    note_denormals(context, y, x);
    if (has_infinity) return infinity(negative);
    if (has_zero) return zero(negative);
    return round_inexact(context, widen(y) * logarithm.value);
}

} // namespace

Float80 exp2_minus_1(Context& context, Number x) {
    if (!x.is_number()) return nan_result(context, x);
    if (x.is_infinity() && x.negative) return one(true);
    if (!x.is_finite()) return pack(x);
    note_denormals(context, x);
    if (x.exponent < 0) return round_inexact(context, expm1_series(widen(x) * ln_2));
    // 1 gives 1 and -1 gives -1/2. Beyond them the result is undefined, and the operand stays.
    if (x.negative && x.exponent == 0 && x.significand == integer_bit) x.exponent = -1;
    return round_inexact(context, widen(x));
}

Float80 y_log2(Context& context, Number y, Number x) {
    if (!y.is_number() || !x.is_number()) return nan_result(context, y, x);
    if (x.negative && !x.is_zero()) return invalid(context);
    if (!x.is_finite()) return times_logarithm(context, y, x, {with_sign({}, x.is_zero()), true});
    const Wide logarithm = log2_of(widen(x));
    return times_logarithm(context, y, x, {with_sign(logarithm, x.exponent < 0)});
}

Float80 y_log2_1_plus(Context& context, Number y, Number x) {
    if (!y.is_number() || !x.is_number()) return nan_result(context, y, x);
    if (x.is_infinity()) return y_log2(context, y, x);
    if (x.is_zero()) return times_logarithm(context, y, x, {widen(x)});
    if (x.exponent < -1) return times_logarithm(context, y, x, {log2_1_plus(widen(x))});
    if (x.exponent < 0 || !x.negative) return times_logarithm(context, y, x, {log2_of(wide_one + widen(x))});
    // At -1 and below the result is undefined, and a finite y leaves x.
    if (!y.is_finite()) return times_logarithm(context, y, x, {-wide_one});
    note_denormals(context, y);
    return round_inexact(context, widen(x));
}

} // namespace podlift::x87::soft
