#include "x87/soft/operations.hpp"
#include "x87/soft/rounding.hpp"

namespace podlift::x87::soft {
namespace {

// Chopped, and limited to what takes any number out of range.
int scale_count(Number power) {
    if (power.is_zero() || power.exponent < 0) return 0;
    const int magnitude = power.exponent > 16 ? 1 << 17 : static_cast<int>(power.significand >> (63 - power.exponent));
    return power.negative ? -magnitude : magnitude;
}

unsigned quotient_codes(std::uint64_t quotient) {
    return (quotient >> 2 & 1) * status::c0 | (quotient >> 1 & 1) * status::c3 | (quotient & 1) * status::c1;
}

} // namespace

Float80 round_to_whole(Context& context, Number a) {
    if (!a.is_number()) return nan_result(context, a);
    if (!a.is_finite() || a.exponent >= 63) return pack(a);
    note_denormals(context, a);
    const std::uint64_t magnitude = round_to_integer(context, a);
    if (magnitude == 0) return zero(a.negative);
    return round(context, normalise({magnitude, 127, a.negative}));
}

Float80 scale(Context& context, Number a, Number power) {
    if (!a.is_number() || !power.is_number()) return nan_result(context, a, power);
    if (power.is_infinity() && (power.negative ? a.is_infinity() : a.is_zero())) return invalid(context);
    note_denormals(context, a, power);
    if (!a.is_finite()) return pack(a);
    if (power.is_infinity()) return power.negative ? zero(a.negative) : infinity(a.negative);
    a.exponent += scale_count(power);
    return round(context, widen(a));
}

Pair extract(Context& context, Number a) {
    if (!a.is_number()) {
        const Float80 nan = nan_result(context, a);
        return {nan, nan};
    }
    if (a.is_zero()) context.raised |= status::zero_divide;
    if (!a.is_finite()) return {infinity(a.is_zero()), pack(a)};
    note_denormals(context, a);
    return {pack(unpack(std::int64_t{a.exponent})), encode(a.negative, bias, a.significand)};
}

Float80 partial_remainder(Context& context, Number a, Number b, Rounding quotient_rounding) {
    if (!a.is_number() || !b.is_number()) return nan_result(context, a, b);
    if (a.is_infinity() || b.is_zero()) return invalid(context);
    note_denormals(context, a, b);
    if (a.is_zero()) return pack(a);
    int distance = a.exponent - b.exponent;
    if (b.is_infinity() || distance < -1) return round(context, widen(a));

    // A step takes 32 to 63 bits of a longer quotient, leaving a multiple of 32.
    const bool partial = distance >= 64;
    if (partial) distance = 32 + distance % 32;

    // In units of half the divisor's last place.
    const Uint128 dividend = Uint128{a.significand} << (distance + 1), divisor = Uint128{b.significand} << 1;
    std::uint64_t quotient = low_half(dividend / divisor);
    Uint128 rest = dividend - quotient * divisor;
    bool negative = a.negative;
    if (!partial && quotient_rounding == Rounding::nearest && 2 * rest + (quotient & 1) > divisor) {
        rest = divisor - rest;
        negative = !negative;
        ++quotient;
    }
    context.raised |= partial ? status::c2 : quotient_codes(quotient);
    if (rest == 0) return zero(negative);
    return round(context, normalise({rest, a.exponent - distance + 63, negative}));
}

} // namespace podlift::x87::soft
