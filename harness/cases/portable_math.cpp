#include "harness/cases/portable_math.hpp"

#include <bit>
#include <cmath>
#include <numbers>

#include "x87/soft/operations.hpp"

namespace podlift::harness::portable {

namespace {

namespace soft = x87::soft;
using x87::Constant;
using x87::Operation;

constexpr unsigned full_precision = 0x37f;

// A number with a 64-bit significand.
struct Extended {
    soft::Number number;

    Extended(double value) : number(soft::unpack(x87::Float64{std::bit_cast<std::uint64_t>(value)})) {}
    Extended(x87::Float80 value) : number(soft::unpack(value)) {}
    Extended(Constant which) : Extended(soft::constant(full_precision, which)) {}

    double narrow() const {
        soft::Context context{full_precision};
        x87::Float64 result;
        soft::convert(context, number, result);
        return std::bit_cast<double>(result.bits);
    }
};

template <class Function, class... Operands>
auto compute(Function function, Operands... operands) {
    soft::Context context{full_precision};
    return function(context, Extended(operands).number...);
}

Extended calculate(Operation operation, Extended a, Extended b) {
    soft::Context context{full_precision};
    return soft::calculate(context, operation, a.number, b.number);
}

Extended operator+(Extended a, Extended b) { return calculate(Operation::add, a, b); }
Extended operator-(Extended a, Extended b) { return calculate(Operation::sub, a, b); }
Extended operator*(Extended a, Extended b) { return calculate(Operation::mul, a, b); }
Extended operator/(Extended a, Extended b) { return calculate(Operation::div, a, b); }

Extended y_log2(Extended y, Extended x) { return compute(soft::y_log2, y, x); }

double exp2(Extended power) {
    if (std::abs(power.narrow()) > 2000) return power.number.negative ? 0 : HUGE_VAL;
    const Extended whole = compute(soft::round_to_whole, power);
    const Extended fraction = Extended(compute(soft::exp2_minus_1, power - whole)) + 1.0;
    return Extended(compute(soft::scale, fraction, whole)).narrow();
}

// The x87 takes angles below 2^63. The remainder is exact, so it too is the same everywhere.
double in_range(double angle) {
    return std::isfinite(angle) && std::abs(angle) >= 0x1p63 ? std::fmod(angle, 2 * std::numbers::pi) : angle;
}

Extended other_leg(Extended x) { return compute(soft::square_root, (Extended(1.0) - x) * (x + 1.0)); }

} // namespace

x87::Float80 widen(double x) { return compute(soft::load, x); }

double sin(double x) { return Extended(compute(soft::sine, in_range(x))).narrow(); }
double cos(double x) { return Extended(compute(soft::cosine, in_range(x))).narrow(); }
double tan(double x) { return Extended(compute(soft::tangent, in_range(x)).replaced).narrow(); }
double asin(double x) { return Extended(compute(soft::arctangent, x, other_leg(x))).narrow(); }
double acos(double x) { return Extended(compute(soft::arctangent, other_leg(x), x)).narrow(); }
double atan2(double y, double x) { return Extended(compute(soft::arctangent, y, x)).narrow(); }
double exp(double x) { return exp2(Extended(x) * Constant::l2e); }
double log(double x) { return y_log2(Constant::ln2, x).narrow(); }
double log(double x, double base) { return (y_log2(1.0, x) / y_log2(1.0, base)).narrow(); }

double pow(double x, double y) {
    if (y == 0 || x == 1 || (x == -1 && std::isinf(y))) return 1;
    if (y == 2) return x * x;
    const bool whole = y == std::floor(y);
    if (x == 2 && whole && std::abs(y) < 2000) return std::ldexp(1.0, static_cast<int>(y));
    if (x < 0 && std::isfinite(x) && !whole) return Extended(soft::indefinite).narrow();
    const double magnitude = exp2(y_log2(y, std::abs(x)));
    const bool odd = std::abs(std::fmod(y, 2)) == 1;
    return odd && std::signbit(x) ? -magnitude : magnitude;
}

} // namespace podlift::harness::portable
