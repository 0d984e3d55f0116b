#include "x87/soft/series.hpp"

namespace podlift::x87::soft {
namespace {

constexpr int series_bits = 104, most_terms = 112;

// 1/n, since dividing at run time is slow.
struct Reciprocals {
    constexpr Reciprocals() {
        for (unsigned n = 1; n < most_terms; ++n) of[n] = normalise({join(integer_bit, 0) / n, 0});
    }
    Wide of[most_terms];
};
constexpr Reciprocals reciprocal;

bool is_negligible(const Wide& term, const Wide& sum) {
    return term.significand == 0 || term.exponent < sum.exponent - series_bits;
}

// The sum of first * ratio^k * n! / (n + k * step)!
Wide factorial_series(const Wide& first, int n, const Wide& ratio, int step) {
    Wide sum = first, term = first;
    do {
        term = term * ratio;
        for (int i = 0; i < step; ++i) term = term * reciprocal.of[++n];
        sum = sum + term;
    } while (!is_negligible(term, sum));
    return sum;
}

// The sum of x * ratio^k / (2k + 1)
Wide odd_series(const Wide& x, const Wide& ratio) {
    Wide sum = x, power = x;
    int n = 1;
    do {
        power = power * ratio;
        n += 2;
        sum = sum + power * reciprocal.of[n];
    } while (!is_negligible(power, sum));
    return sum;
}

} // namespace

bool is_smaller(const Wide& a, const Wide& b) {
    if (a.significand == 0 || b.significand == 0 || a.exponent == b.exponent) return a.significand < b.significand;
    return a.exponent < b.exponent;
}

Wide operator+(const Wide& a, const Wide& b) {
    const bool swapped = is_smaller(a, b);
    const Wide &large = swapped ? b : a, &small = swapped ? a : b;
    if (small.significand == 0) return large;
    const Uint128 x = shift_right_sticky(large.significand, 1);
    const Uint128 y = shift_right_sticky(small.significand, 1 + large.exponent - small.exponent);
    // Two sticky bits must not cancel.
    const Uint128 sum = (a.negative == b.negative ? x + y : x - y) | ((x | y) & 1);
    return normalise({sum, large.exponent + 1, large.negative});
}

Wide operator*(const Wide& a, const Wide& b) {
    const Uint128 a1 = high_half(a.significand), a0 = low_half(a.significand);
    const Uint128 b1 = high_half(b.significand), b0 = low_half(b.significand);
    const Uint128 middle = Uint128{high_half(a0 * b0)} + low_half(a1 * b0) + low_half(a0 * b1);
    const Uint128 high = a1 * b1 + high_half(a1 * b0) + high_half(a0 * b1) + high_half(middle);
    const bool lost = (low_half(middle) | low_half(a0 * b0)) != 0;
    return normalise({high | lost, a.exponent + b.exponent + 1, a.negative != b.negative});
}

Wide operator/(const Wide& a, const Wide& b) {
    Uint128 quotient = 0, rest = a.significand;
    bool carry = false;
    for (int bit = 0; bit < 128; ++bit) {
        const bool fits = carry || rest >= b.significand;
        quotient = quotient << 1 | fits;
        rest -= b.significand & -Uint128{fits};
        carry = (rest >> 127) != 0;
        rest <<= 1;
    }
    return normalise({quotient | (carry || rest != 0), a.exponent - b.exponent, a.negative != b.negative});
}

Wide sin_series(const Wide& x) { return factorial_series(x, 1, -(x * x), 2); }

Wide cos_series(const Wide& x) { return factorial_series(wide_one, 0, -(x * x), 2); }

Wide expm1_series(const Wide& x) { return factorial_series(x, 1, x, 1); }

Wide atan_series(const Wide& x) { return odd_series(x, -(x * x)); }

Wide atanh_series(const Wide& x) { return odd_series(x, x * x); }

Float80 round_inexact(Context& context, const Wide& value) {
    const Float80 result = round(context, value);
    context.raised |= status::inexact | ((result.sign_exponent & top_exponent) == 0 ? status::underflow : 0);
    return result;
}

} // namespace podlift::x87::soft
