#include "x87/soft/rounding.hpp"

namespace podlift::x87::soft {
namespace {

Rounded overflowed(Context& context, bool negative, Format format) {
    const bool to_infinity = rounds_up(rounding_of(context.control), negative, true, ~0ULL);
    context.raised |= status::overflow | rounding_status(true, to_infinity);
    const unsigned largest = 2 * format.bias;
    return to_infinity ? Rounded{integer_bit, largest + 1} : Rounded{~0ULL << (64 - format.precision), largest};
}

} // namespace

Rounded round_to(Context& context, Wide value, Format format) {
    const Rounding rounding = rounding_of(context.control);
    const int exponent = value.exponent + format.bias;
    const Cut normal = cut(value.significand, format.precision, rounding, value.negative);
    const int rounded_exponent = exponent + normal.carried();
    if (rounded_exponent > 2 * format.bias) return overflowed(context, value.negative, format);
    if (rounded_exponent >= 1) {
        if (exponent >= 1) {
            context.raised |= rounding_status(normal.inexact, normal.up);
            return {normal.significand | integer_bit, static_cast<unsigned>(rounded_exponent)};
        }
        context.raised |= rounding_status(true, true);
        return {integer_bit, 1};
    }

    // Tiny even after rounding. That is an underflow if bits are lost, or if the exception is unmasked.
    const Cut tiny =
        cut(shift_right_sticky(value.significand, 1 - exponent), format.precision, rounding, value.negative);
    if (tiny.inexact || (context.control & status::underflow) == 0) context.raised |= status::underflow;
    context.raised |= rounding_status(tiny.inexact, tiny.up);
    return {tiny.significand, static_cast<unsigned>(tiny.significand >> 63)};
}

std::uint64_t round_to_integer(Context& context, Number number) {
    const Uint128 fixed_point = shift_right_sticky(join(number.significand, 0), 63 - number.exponent);
    const Cut integer = cut(fixed_point, 64, rounding_of(context.control), number.negative);
    context.raised |= rounding_status(integer.inexact, integer.up);
    return integer.significand;
}

} // namespace podlift::x87::soft
