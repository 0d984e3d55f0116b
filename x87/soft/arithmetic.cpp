#include "x87/soft/operations.hpp"
#include "x87/soft/rounding.hpp"

namespace podlift::x87::soft {
namespace {

[[gnu::always_inline]] inline Float80 round_result(Context& context, Wide value) {
    return round(context, value, precision_of(context.control));
}

bool has_smaller_magnitude(Number a, Number b) {
    if (a.kind != b.kind) return a.is_zero() || b.is_infinity();
    return a.exponent != b.exponent ? a.exponent < b.exponent : a.significand < b.significand;
}

// Signs and sizes are hard to predict, so this selects instead of branching.
Float80 add_finite(Context& context, Number a, Number b) {
    const bool subtracts = a.negative != b.negative;
    const int difference = a.exponent - b.exponent;
    const bool swapped = difference < (a.significand < b.significand);
    const std::uint64_t exchange = (a.significand ^ b.significand) & -std::uint64_t{swapped};
    const int exponent = a.exponent - (difference & -int{swapped});

    // One bit of headroom takes the carry.
    const Uint128 large = Uint128{a.significand ^ exchange} << 63;
    const Uint128 small = shift_right_sticky(Uint128{b.significand ^ exchange} << 63, __builtin_abs(difference));
    const Uint128 sum = large + (small ^ -Uint128{subtracts}) + subtracts;
    if (sum == 0) return zero(rounding_of(context.control) == Rounding::down);
    return round_result(context, normalise({sum, exponent + 1, a.negative != (swapped & subtracts)}));
}

Float80 add(Context& context, Number a, Number b) {
    if (a.is_infinity() && b.is_infinity() && a.negative != b.negative) return invalid(context);
    note_denormals(context, a, b);
    if (a.is_finite() && b.is_finite()) return add_finite(context, a, b);
    if (a.is_infinity() || b.is_infinity()) return pack(a.is_infinity() ? a : b);
    if (a.is_finite() || b.is_finite()) return round_result(context, widen(a.is_finite() ? a : b));
    return zero(a.negative == b.negative ? a.negative : rounding_of(context.control) == Rounding::down);
}

Float80 subtract(Context& context, Number a, Number b) {
    b.negative = !b.negative;
    return add(context, a, b);
}

Float80 multiply(Context& context, Number a, Number b) {
    const bool negative = a.negative != b.negative;
    const bool has_zero = a.is_zero() || b.is_zero(), has_infinity = a.is_infinity() || b.is_infinity();
    if (has_zero && has_infinity) return invalid(context);
    note_denormals(context, a, b);
    if (has_infinity) return infinity(negative);
    if (has_zero) return zero(negative);
    const Uint128 product = Uint128{a.significand} * b.significand;
    const bool reaches_two = product >> 127 != 0;
    return round_result(
        context, {product + (product & (Uint128{reaches_two} - 1)), a.exponent + b.exponent + reaches_two, negative});
}

Float80 divide(Context& context, Number a, Number b) {
    const bool negative = a.negative != b.negative;
    if (a.kind == b.kind && !a.is_finite()) return invalid(context);
    if (a.is_finite() && b.is_zero()) {
        context.raised |= status::zero_divide;
        return infinity(negative);
    }
    note_denormals(context, a, b);
    if (a.is_infinity()) return infinity(negative);
    if (a.is_zero() || b.is_infinity()) return zero(negative);

    const bool below_one = a.significand < b.significand;
    const Uint128 dividend = Uint128{a.significand} << (63 + below_one);
    const std::uint64_t quotient = low_half(dividend / b.significand);
    const std::uint64_t rest = low_half(dividend) - quotient * b.significand;
    // A quotient of two 64-bit numbers is never half-way between two others.
    const std::uint64_t fraction = (rest > b.significand - rest ? integer_bit : 0) | (rest != 0);
    return round_result(context, {join(quotient, fraction), a.exponent - b.exponent - below_one, negative});
}

// Newton's iteration from above, which ends on the floor. `square` is at least 2^126.
std::uint64_t integer_root(Uint128 square) {
    // The tangent at 2^128 lies above the root.
    Uint128 root = Uint128{integer_bit} + high_half(square) / 2 + 1;
    while (true) {
        const Uint128 next = (root + square / root) / 2;
        if (next >= root) return low_half(root);
        root = next;
    }
}

} // namespace

Float80 calculate(Context& context, Operation operation, Number destination, Number source) {
    if (!destination.is_number() || !source.is_number()) return nan_result(context, destination, source);
    switch (operation) {
    case Operation::add: return add(context, destination, source);
    case Operation::mul: return multiply(context, destination, source);
    case Operation::sub: return subtract(context, destination, source);
    case Operation::subr: return subtract(context, source, destination);
    case Operation::div: return divide(context, destination, source);
    case Operation::divr: break;
    }
    return divide(context, source, destination);
}

Float80 square_root(Context& context, Number a) {
    if (!a.is_number()) return nan_result(context, a);
    if (a.negative && !a.is_zero()) return invalid(context);
    if (!a.is_finite()) return pack(a);
    note_denormals(context, a);
    const Uint128 square = Uint128{a.significand} << (63 + (a.exponent & 1));
    const std::uint64_t root = integer_root(square);
    const Uint128 rest = square - Uint128{root} * root;
    const std::uint64_t fraction = (rest > root ? integer_bit : 0) | (rest != 0);
    return round_result(context, {join(root, fraction), a.exponent >> 1, false});
}

unsigned compare(Context& context, Comparison comparison, Number a, Number b) {
    if (!a.is_number() || !b.is_number()) {
        nan_result(context, a, b);
        if (comparison == Comparison::ordered) context.raised |= status::invalid;
        return status::unordered;
    }
    note_denormals(context, a, b);
    if (a.is_zero() && b.is_zero()) return status::equal;
    if (a.negative != b.negative) return a.negative ? status::less : status::greater;
    if (has_smaller_magnitude(a, b)) return a.negative ? status::greater : status::less;
    if (has_smaller_magnitude(b, a)) return a.negative ? status::less : status::greater;
    return status::equal;
}

} // namespace podlift::x87::soft
