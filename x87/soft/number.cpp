#include "x87/soft/number.hpp"

namespace podlift::x87::soft {
namespace {

// significand * 2^(exponent - 63), with any number of leading zeros.
Number normalised(bool negative, int exponent, std::uint64_t significand, bool denormal) {
    if (significand == 0) return {0, 0, Kind::zero, negative};
    const int shift = __builtin_clzll(significand);
    return {significand << shift, exponent - shift, Kind::finite, negative, denormal};
}

Number infinity_or_nan(bool negative, std::uint64_t significand) {
    if (significand == integer_bit) return {significand, 0, Kind::infinity, negative};
    return {significand, 0, (significand & quiet_bit) != 0 ? Kind::quiet_nan : Kind::signalling_nan, negative};
}

template <int ExponentBits, int FractionBits>
Number unpack_ieee(std::uint64_t bits) {
    constexpr int all_ones = (1 << ExponentBits) - 1, format_bias = all_ones / 2;
    const bool negative = (bits >> (ExponentBits + FractionBits)) != 0;
    const int exponent = static_cast<int>(bits >> FractionBits) & all_ones;
    const std::uint64_t fraction = bits << (64 - FractionBits) >> 1;
    if (exponent == all_ones) return infinity_or_nan(negative, integer_bit | fraction);
    if (exponent == 0) return normalised(negative, 1 - format_bias, fraction, true);
    return {integer_bit | fraction, exponent - format_bias, Kind::finite, negative};
}

// Of two NaNs the larger significand wins, which puts quiet before signalling; then the positive one.
Number chosen_nan(Number a, Number b) {
    if (a.is_number()) return b;
    if (b.is_number()) return a;
    if (a.significand != b.significand) return a.significand > b.significand ? a : b;
    return a.negative ? b : a;
}

} // namespace

Number unpack(Float80 value) {
    const bool negative = (value.sign_exponent & sign_bit) != 0;
    const int exponent = value.sign_exponent & top_exponent;
    if (exponent == 0) return normalised(negative, 1 - bias, value.significand, true);
    if ((value.significand & integer_bit) == 0) return {value.significand, 0, Kind::unsupported, negative};
    if (exponent == top_exponent) return infinity_or_nan(negative, value.significand);
    return {value.significand, exponent - bias, Kind::finite, negative};
}

Number unpack(Float64 value) { return unpack_ieee<11, 52>(value.bits); }

Number unpack(Float32 value) { return unpack_ieee<8, 23>(value.bits); }

Number unpack(Bcd value) {
    std::uint64_t magnitude = (value.high >> 4 & 15) * 10 + (value.high & 15);
    for (int shift = 60; shift >= 0; shift -= 4) magnitude = magnitude * 10 + (value.low >> shift & 15);
    return normalised((value.high & sign_bit) != 0, 63, magnitude, false);
}

Number unpack(std::int64_t value) {
    const auto bits = static_cast<std::uint64_t>(value);
    return normalised(value < 0, 63, value < 0 ? -bits : bits, false);
}

Float80 pack(Number number) {
    if (number.is_zero()) return zero(number.negative);
    if (!number.is_finite()) return encode(number.negative, top_exponent, number.significand);
    const int exponent = number.exponent + bias;
    if (exponent < 1) return encode(number.negative, 0, number.significand >> (1 - exponent));
    return encode(number.negative, exponent, number.significand);
}

Float80 invalid(Context& context) {
    context.raised |= status::invalid;
    return indefinite;
}

Float80 nan_result(Context& context, Number a, Number b) {
    if (a.kind == Kind::empty || b.kind == Kind::empty) context.raised |= status::stack_fault;
    if (a.kind >= Kind::unsupported || b.kind >= Kind::unsupported) return invalid(context);
    if (a.kind == Kind::signalling_nan || b.kind == Kind::signalling_nan) context.raised |= status::invalid;
    const Number nan = chosen_nan(a, b);
    return encode(nan.negative, top_exponent, nan.significand | quiet_bit);
}

} // namespace podlift::x87::soft
