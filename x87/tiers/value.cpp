#include "x87/tiers/value.hpp"

namespace podlift::x87::tiers {
namespace {

// A box's hi is a quiet NaN with the value's sign, its exponent field and these two bits. Its lo is the significand
// with the lowest bit set.
constexpr std::uint64_t quiet_nan = 0x7ff8ULL << 48, odd_mark = 1 << 16, denormal_mark = 1 << 17;
constexpr std::uint64_t double_sign = 1ULL << 63, fraction_mask = (1ULL << 52) - 1;

Value box(Float80 value, bool denormal) {
    const std::uint64_t sign = (value.sign_exponent & soft::sign_bit) != 0 ? double_sign : 0;
    const std::uint64_t marks = (value.significand & 1) * odd_mark | denormal * denormal_mark;
    return {from_bits(sign | quiet_nan | marks | (value.sign_exponent & soft::top_exponent)),
            from_bits(value.significand | 1)};
}

double power_of_2(int exponent) { return from_bits(static_cast<std::uint64_t>(1023 + exponent) << 52); }

} // namespace

Value to_value(Float80 value) noexcept {
    const bool negative = (value.sign_exponent & soft::sign_bit) != 0;
    const int exponent = static_cast<int>(value.sign_exponent & soft::top_exponent) - soft::bias;
    if (value == soft::zero(negative)) return {negative ? -0.0 : 0.0};
    if (exponent < -largest_exponent || exponent >= largest_exponent || value.significand < soft::integer_bit) {
        return box(value, false);
    }
    const double unit = negative ? -power_of_2(exponent - 63) : power_of_2(exponent - 63);
    const auto high = static_cast<std::int64_t>(value.significand >> 11);
    const auto low = static_cast<std::int64_t>(value.significand & 0x7ff);
    return ordered_two_sum(static_cast<double>(high) * (unit * 0x1p11), static_cast<double>(low) * unit);
}

Float80 to_float80(double hi, double lo) noexcept {
    const Value value{hi, lo};
    const std::uint64_t bits = bits_of(value.hi);
    const bool negative = (bits & double_sign) != 0;
    if (is_boxed(value)) {
        return soft::encode(negative, bits & soft::top_exponent, bits_of(value.lo) - ((bits & odd_mark) == 0));
    }
    if (is_zero(value.hi)) return soft::zero(negative);

    int exponent = static_cast<int>(bits >> 52 & 0x7ff) - 1023;
    std::uint64_t significand = soft::integer_bit | bits << 11;
    if (!is_narrow(value)) {
        const double outwards = negative ? -value.lo : value.lo;
        // Just below a power of two, the significand wraps from 2^64.
        if ((bits & fraction_mask) == 0 && outwards < 0) {
            significand = 0;
            --exponent;
        }
        significand += static_cast<std::int64_t>(outwards * power_of_2(63 - exponent));
    }
    return soft::encode(negative, exponent + soft::bias, significand);
}

Value to_value(soft::Number number) noexcept {
    return number.denormal ? box(soft::pack(number), true) : to_value(soft::pack(number));
}

soft::Number to_number(double hi, double lo) noexcept {
    soft::Number number = soft::unpack(to_float80(hi, lo));
    number.denormal |= is_boxed({hi}) && (bits_of(hi) & denormal_mark) != 0;
    return number;
}

Value negated(double hi, double lo) noexcept {
    return {from_bits(bits_of(hi) ^ double_sign), is_boxed({hi}) ? lo : 0 - lo};
}

} // namespace podlift::x87::tiers
