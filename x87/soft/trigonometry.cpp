#include "x87/soft/constants.hpp"
#include "x87/soft/operations.hpp"
#include "x87/soft/series.hpp"

namespace podlift::x87::soft {
namespace {

// An angle as quarter_turns * pi/2 + rest, where |rest| is at most pi/4.
struct Reduced {
    Wide rest;
    unsigned quarter_turns = 0;
};

// The x87 reduces exactly, but by a pi of 66 bits. That pi is odd, so the rest is never zero.
Reduced reduce(Number angle) {
    if (angle.exponent < -1) return {widen(angle)};
    constexpr Uint128 quarter_turn = pi.significand >> 62; // in units of 2^-65
    const Uint128 magnitude = Uint128{angle.significand} << (angle.exponent + 2);
    const Uint128 turns = magnitude / quarter_turn + (magnitude % quarter_turn > quarter_turn / 2);
    const Uint128 nearest = turns * quarter_turn;
    const bool below = magnitude < nearest;
    const Wide rest = normalise({below ? nearest - magnitude : magnitude - nearest, 62, below != angle.negative});
    return {rest, static_cast<unsigned>(angle.negative ? -turns : turns)};
}

Wide sine_of(const Reduced& angle) {
    const Wide value = (angle.quarter_turns & 1) != 0 ? cos_series(angle.rest) : sin_series(angle.rest);
    return (angle.quarter_turns & 2) != 0 ? -value : value;
}

Wide cosine_of(const Reduced& angle) { return sine_of({angle.rest, angle.quarter_turns + 1}); }

Wide tangent_of(const Reduced& angle) { return sine_of(angle) / cosine_of(angle); }

Float80 evaluate(Context& context, Number angle, Wide (*function)(const Reduced&), Float80 at_zero) {
    if (!angle.is_number()) return nan_result(context, angle);
    if (angle.is_infinity()) return invalid(context);
    if (angle.is_zero()) return at_zero;
    note_denormals(context, angle);
    return round_inexact(context, function(reduce(angle)));
}

// For 0 < y <= x.
Wide first_octant(const Wide& y, const Wide& x) {
    const Wide ratio = y / x;
    return ratio.exponent < -1 ? atan_series(ratio) : times_power_of_2(pi, -2) + atan_series((y - x) / (y + x));
}

// The angle of (|x|, |y|), or zero.
Wide first_quadrant(Number y, Number x) {
    const Wide right_angle = times_power_of_2(pi, -1);
    if (y.is_infinity() && x.is_infinity()) return times_power_of_2(pi, -2);
    if (y.is_zero() || x.is_infinity()) return {};
    if (x.is_zero() || y.is_infinity()) return right_angle;
    const Wide rise = with_sign(widen(y), false), run = with_sign(widen(x), false);
    return is_smaller(run, rise) ? right_angle - first_octant(run, rise) : first_octant(rise, run);
}

} // namespace

Float80 sine(Context& context, Number angle) { return evaluate(context, angle, sine_of, zero(angle.negative)); }

Float80 cosine(Context& context, Number angle) { return evaluate(context, angle, cosine_of, one(false)); }

Pair sine_and_cosine(Context& context, Number angle) {
    const Float80 first = sine(context, angle);
    context.raised &= ~status::c1;
    return {first, cosine(context, angle)};
}

Pair tangent(Context& context, Number angle) {
    const Float80 result = evaluate(context, angle, tangent_of, zero(angle.negative));
    return {result, unpack(result).is_number() ? one(false) : result};
}

Float80 arctangent(Context& context, Number y, Number x) {
    if (!y.is_number() || !x.is_number()) return nan_result(context, y, x);
    note_denormals(context, y, x);
    const Wide acute = first_quadrant(y, x);
    const Wide angle = x.negative ? pi - acute : acute;
    return angle.significand == 0 ? zero(y.negative) : round_inexact(context, with_sign(angle, y.negative));
}

} // namespace podlift::x87::soft
