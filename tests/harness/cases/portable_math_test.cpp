#include "harness/cases/portable_math.hpp"

#include <gtest/gtest.h>
#include <mpfr.h>

#include <cmath>
#include <limits>

#include "harness/cases/random.hpp"

namespace podlift::harness {
namespace {

template <class Function>
double correctly_rounded(Function function, double x, double y = 0) {
    MPFR_DECL_INIT(first, 53);
    MPFR_DECL_INIT(second, 53);
    mpfr_set_d(first, x, MPFR_RNDN);
    mpfr_set_d(second, y, MPFR_RNDN);
    if constexpr (std::is_invocable_v<Function, mpfr_ptr, mpfr_ptr, mpfr_rnd_t>) {
        function(first, first, MPFR_RNDN);
    } else {
        function(first, first, second, MPFR_RNDN);
    }
    return mpfr_get_d(first, MPFR_RNDN);
}

bool is_within_one_unit(double ours, double exact, double slack) {
    if (std::isnan(exact)) return std::isnan(ours);
    if (exact == 0 || std::isinf(exact)) return ours == exact && std::signbit(ours) == std::signbit(exact);
    return std::abs(ours - std::nextafter(exact, ours)) <= slack;
}

void compare_with_mpfr(double x, double y) {
    const auto compare = [&](const char* name, double ours, auto function, double slack = 0) {
        const double exact = correctly_rounded(function, x, y);
        EXPECT_TRUE(is_within_one_unit(ours, exact, slack))
            << name << '(' << x << ", " << y << "): " << ours << ", not " << exact;
    };
    // The x87 reduces angles with a pi of 66 bits, which moves them by up to this.
    const double drift = std::abs(x) * 0x1p-66, tangent = portable::tan(x);
    compare("sin", portable::sin(x), mpfr_sin, drift);
    compare("cos", portable::cos(x), mpfr_cos, drift);
    compare("tan", tangent, mpfr_tan, drift * (1 + tangent * tangent));
    compare("asin", portable::asin(x), mpfr_asin);
    compare("acos", portable::acos(x), mpfr_acos);
    compare("exp", portable::exp(x), mpfr_exp);
    compare("log", portable::log(x), mpfr_log);
    compare("log10", portable::log(x, 10), mpfr_log10);
    compare("atan2", portable::atan2(x, y), mpfr_atan2);
    compare("pow", portable::pow(x, y), mpfr_pow);
}

TEST(PortableMath, IsWithinOneUnitOfMpfr) {
    Random random(1);
    for (int i = 0; i < 2000; ++i) {
        const double x = (random.fraction() - 0.3) * (i % 2 == 0 ? 2 : 100), y = (random.fraction() - 0.5) * 40;
        compare_with_mpfr(x, i % 3 == 0 ? std::round(y) : y);
    }
}

TEST(PortableMath, AgreesWithMpfrAtTheEdges) {
    constexpr double infinity = std::numeric_limits<double>::infinity(), nan = std::numeric_limits<double>::quiet_NaN();
    constexpr double edges[] = {0, -0.0, 1, -1, 2, -2, 3, -3, 0.5, -0.5, 1e-310, 800, -800, infinity, -infinity, nan};
    for (const double x : edges) {
        for (const double y : edges) compare_with_mpfr(x, y);
    }
}

TEST(PortableMath, IsExactForWholePowersAndTheirLogarithms) {
    for (int base = 2; base <= 30; ++base) {
        double power = base;
        for (int exponent = 1; power < 0x1p53; ++exponent) {
            EXPECT_EQ(portable::pow(base, exponent), power);
            EXPECT_EQ(portable::log(power, base), exponent);
            power *= base;
        }
    }
}

} // namespace
} // namespace podlift::harness
