#include <gmock/gmock.h>

#include <algorithm>
#include <bit>
#include <cerrno>
#include <cfloat>
#include <climits>
#include <cmath>
#include <cstdlib>
#include <cstring>
#include <random>

#include "harness/cases/case.hpp"
#include "tests/harness/c_library/guest_library.hpp"

// The expected results are the host's.
namespace podlift::testing {
namespace {

u32 low(u64 number) { return static_cast<u32>(number); }
u32 high(u64 number) { return number >> 32; }

// These need a host whose long double is the x87's.
x87::Float80 to_register(long double number) {
    x87::Float80 value;
    std::memcpy(&value.significand, &number, 8);
    std::memcpy(&value.sign_exponent, reinterpret_cast<const char*>(&number) + 8, 2);
    return value;
}

std::vector<double> reals() {
    std::vector<double> values{0, 0.25, 0.5, 1, 1.5, 2, 2.5, 150, 1e15 + 0.5, 0x1p31 - 0.5, 0x1p32 + 1, 0x1p52 + 1,
                               0x1p62, DBL_MAX, DBL_MIN, DBL_TRUE_MIN, INFINITY, NAN, 1 - 0x1p-53,
                               // Its root comes out wrong if it is rounded to 64 bits first.
                               0x1.fffffffffffffp+1};
    for (const double each : std::vector(values)) values.push_back(-each);
    return values;
}

class Numbers : public ::testing::Test {
protected:
    u64 wide_result() const { return u64{guest.last.edx} << 32 | guest.last.eax; }

    void expect_on_top(long double expected, const std::string& name, double argument) const {
        EXPECT_EQ(std::popcount(guest.last.fpu.occupied), 1) << name;
        x87::Float80 actual = guest.last.fpu.st(0), wanted = to_register(expected);
        // C leaves the sign of a NaN open.
        if (std::isnan(expected)) wanted.sign_exponent |= 0x8000;
        if (std::isnan(expected)) actual.sign_exponent |= 0x8000;
        EXPECT_EQ(actual, wanted) << name << " of " << argument << " under " << std::hex << guest.fpu.control;
    }

    GuestLibrary guest;
};

TEST_F(Numbers, RealFunctionsAreExactAtEveryPrecision) {
    const struct {
        std::string name;
        double (*of_double)(double);
        float (*of_float)(float);
    } functions[] = {{"floor", floor, floorf},
                     {"ceil", ceil, ceilf},
                     {"trunc", trunc, truncf},
                     {"fabs", fabs, fabsf},
                     {"sqrt", sqrt, sqrtf}};
    for (const u16 control : {0x27f, 0x37f, 0x07f}) {
        for (const double x : reals()) {
            guest.fpu = {.control = control};
            for (const auto& function : functions) {
                const auto bits = std::bit_cast<u64>(x);
                guest.call(function.name, {low(bits), high(bits)});
                expect_on_top(function.of_double(x), function.name, x);
                EXPECT_EQ(guest.take_errno(), function.name == "sqrt" && x < 0 ? EDOM : 0) << x;
                guest.call(function.name + "f", {std::bit_cast<u32>(static_cast<float>(x))});
                expect_on_top(function.of_float(static_cast<float>(x)), function.name + "f", x);
                guest.take_errno();
            }
            harness::set_stack(guest.fpu, std::vector{to_register(x)});
            guest.call("_CIsqrt", {});
            expect_on_top(std::sqrt(x), "_CIsqrt", x);
            guest.take_errno();
        }
    }
}

// Beyond 64 bits the x87 gives the most negative integer.
TEST_F(Numbers, FtolCutsTowardZeroInEveryRoundingMode) {
    for (const u16 control : {0x27f, 0x67f, 0xa7f, 0xe7f}) {
        for (const double x : reals()) {
            guest.fpu = {.control = control};
            harness::set_stack(guest.fpu, std::vector{to_register(x)});
            guest.call("_ftol", {});
            EXPECT_EQ(static_cast<i64>(wide_result()), std::abs(x) < 0x1p63 ? static_cast<i64>(x) : INT64_MIN) << x;
            EXPECT_EQ(guest.last.fpu.occupied, 0);
        }
    }
}

TEST_F(Numbers, WideIntegersMultiplyAndDivide) {
    std::vector<u64> values{0,          1,           2,           7,         0x7fffffff,  0x80000000,
                            0xffffffff, 0x100000000, 0x100000001, INT64_MAX, u64{1} << 63};
    std::mt19937_64 random(1);
    for (int shift = 0; shift < 48; shift += 8) values.push_back(random() >> shift);
    for (const u64 each : std::vector(values)) values.push_back(0 - each);

    constexpr Address remainder = GuestLibrary::first_page;
    const auto stored = [&] { return u64{guest.dword_at(remainder + 4)} << 32 | guest.dword_at(remainder); };
    for (const u64 a : values) {
        const auto signed_a = static_cast<i64>(a);
        EXPECT_EQ(guest.call("abs", {low(a)}), low(std::llabs(static_cast<i32>(a))));
        guest.call("llabs", {low(a), high(a)});
        EXPECT_EQ(wide_result(), signed_a < 0 ? 0 - a : a);
        EXPECT_EQ(guest.ending_of("__udivdi3", {low(a), high(a), 0, 0}), Reason::divide);
        for (const u64 b : values) {
            const auto result = [&](const std::string& name) {
                guest.call(name, {low(a), high(a), low(b), high(b), remainder}, name.starts_with("__") ? 0 : 16);
                return wide_result();
            };
            const auto signed_b = static_cast<i64>(b);
            ASSERT_EQ(result("_allmul"), a * b);
            if (b == 0 || (signed_a == INT64_MIN && signed_b == -1)) continue;
            for (const char* name : {"__udivdi3", "_aulldiv", "__udivmoddi4"}) ASSERT_EQ(result(name), a / b) << name;
            ASSERT_EQ(stored(), a % b);
            for (const char* name : {"__umoddi3", "_aullrem"}) ASSERT_EQ(result(name), a % b) << name;
            for (const char* name : {"__divdi3", "_alldiv", "__divmoddi4"})
                ASSERT_EQ(static_cast<i64>(result(name)), signed_a / signed_b) << name;
            ASSERT_EQ(static_cast<i64>(stored()), signed_a % signed_b);
            for (const char* name : {"__moddi3", "_allrem"})
                ASSERT_EQ(static_cast<i64>(result(name)), signed_a % signed_b) << name;
        }
    }
}

// The host's long is wider, so its result is cut to 32 bits as C says.
TEST_F(Numbers, NumeralsAreReadToTheirEnd) {
    constexpr Address end_pointer = GuestLibrary::second_page;
    for (const char* numeral : {"",
                                " ",
                                "-",
                                "+-1",
                                "0",
                                "-0",
                                " \t\n\v\f\r+12x",
                                "\b1",
                                "017",
                                "08",
                                "0x",
                                "0xg",
                                "0X1f",
                                "-0x10",
                                "zZ",
                                "9:",
                                "@",
                                "[",
                                "`",
                                "{",
                                "1\xe1",
                                "2147483647",
                                "2147483648",
                                "-2147483648",
                                "-2147483649",
                                "4294967295",
                                "4294967296",
                                "-4294967295",
                                "-4294967296",
                                "42949672960"}) {
        const Address start = guest.put_text(GuestLibrary::first_page, numeral);
        for (const u32 base : {0, 2, 8, 10, 16, 36}) {
            char* end = nullptr;
            const long long number = std::strtoll(numeral, &end, static_cast<int>(base));
            const long long clamped = std::clamp<long long>(number, INT_MIN, INT_MAX);
            EXPECT_EQ(guest.call("strtol", {start, end_pointer, base}), low(clamped)) << numeral << " in " << base;
            EXPECT_EQ(guest.dword_at(end_pointer), start + (end - numeral)) << numeral << " in " << base;
            EXPECT_EQ(guest.take_errno(), clamped == number ? 0 : ERANGE);
            const bool fits = std::llabs(number) <= UINT_MAX;
            EXPECT_EQ(guest.call("strtoul", {start, 0, base}), fits ? low(number) : UINT_MAX) << numeral;
            EXPECT_EQ(guest.take_errno(), fits ? 0 : ERANGE);
            if (base != 10 || clamped != number) continue;
            EXPECT_EQ(guest.call("atoi", {start}), low(number));
        }
    }
}

// In the "C" locale, every character is one byte.
TEST_F(Numbers, TheLongestCharacterIsOneByte) {
    EXPECT_EQ(guest.dword_at(guest.call("__p___mb_cur_max", {})), MB_CUR_MAX);
    EXPECT_EQ(guest.call("__ctype_get_mb_cur_max", {}), MB_CUR_MAX);
}

} // namespace
} // namespace podlift::testing
