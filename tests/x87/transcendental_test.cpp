#include <gtest/gtest.h>

#include <cstdint>

#include <mpfr.h>

#include "tests/x87/generator.hpp"
#include "tests/x87/judge.hpp"
#include "x87/soft/constants.hpp"

namespace podlift::x87::test {
namespace {

class Real {
public:
    explicit Real(int precision = 400) { mpfr_init2(value_, precision); }
    explicit Real(const soft::Wide& wide) : Real() {
        mpfr_set_ui_2exp(value_, soft::high_half(wide.significand), 64, MPFR_RNDN);
        mpfr_add_ui(value_, value_, soft::low_half(wide.significand), MPFR_RNDN);
        mpfr_mul_2si(value_, value_, wide.exponent - 127, MPFR_RNDN);
        mpfr_setsign(value_, value_, wide.negative, MPFR_RNDN);
    }
    explicit Real(Float80 value) : Real(soft::widen(soft::unpack(value))) {}
    Real(const Real&) = delete;
    Real& operator=(const Real&) = delete;
    ~Real() { mpfr_clear(value_); }

    mpfr_ptr operator*() { return value_; }

private:
    mpfr_t value_;
};

// Reducing by the 66-bit pi leaves the same quadrant and rest as reducing this angle by the true one.
void as_the_x87_sees(mpfr_ptr angle) {
    Real short_pi(66), pi, turns, error;
    mpfr_const_pi(*short_pi, MPFR_RNDZ);
    mpfr_const_pi(*pi, MPFR_RNDN);
    mpfr_div(*turns, angle, *short_pi, MPFR_RNDN);
    mpfr_mul_2si(*turns, *turns, 1, MPFR_RNDN);
    mpfr_rint(*turns, *turns, MPFR_RNDN);
    mpfr_sub(*error, *pi, *short_pi, MPFR_RNDN);
    mpfr_mul_2si(*error, *error, -1, MPFR_RNDN);
    mpfr_fma(angle, *turns, *error, angle, MPFR_RNDN);
}

template <int (*Function)(mpfr_ptr, mpfr_srcptr, mpfr_rnd_t)>
void circular(mpfr_ptr x, mpfr_ptr) {
    as_the_x87_sees(x);
    Function(x, x, MPFR_RNDN);
}

void exp2_minus_1(mpfr_ptr x, mpfr_ptr) {
    mpfr_exp2(x, x, MPFR_RNDN);
    mpfr_sub_ui(x, x, 1, MPFR_RNDN);
}

void y_log2(mpfr_ptr x, mpfr_ptr y) {
    mpfr_log2(x, x, MPFR_RNDN);
    mpfr_mul(x, x, y, MPFR_RNDN);
}

void y_log2_1_plus(mpfr_ptr x, mpfr_ptr y) {
    mpfr_add_ui(x, x, 1, MPFR_RNDN);
    y_log2(x, y);
}

void arctangent(mpfr_ptr x, mpfr_ptr y) { mpfr_atan2(x, y, x, MPFR_RNDN); }

struct Function {
    const char* name;
    unsigned result; // its register
    int highest_exponent;
    void (*exact)(mpfr_ptr x, mpfr_ptr y); // replaces x
};

constexpr Function functions[] = {
    {"fsin", 0, 62, circular<mpfr_sin>},    {"fcos", 0, 62, circular<mpfr_cos>},
    {"fsincos", 1, 62, circular<mpfr_sin>}, {"fsincos", 0, 62, circular<mpfr_cos>},
    {"fptan", 1, 62, circular<mpfr_tan>},   {"fpatan", 0, 70, arctangent},
    {"f2xm1", 0, -1, exp2_minus_1},         {"fyl2x", 0, 70, y_log2},
    {"fyl2xp1", 0, -2, y_log2_1_plus},
};

// Whether `ours` is the rounding of some number within 2^-96 of `exact`, relatively.
bool is_rounding_of(Float80 ours, mpfr_ptr exact, Rounding rounding) {
    constexpr mpfr_rnd_t directions[] = {MPFR_RNDN, MPFR_RNDD, MPFR_RNDU, MPFR_RNDZ};
    Real error, low(64), high(64), value(ours);
    mpfr_abs(*error, exact, MPFR_RNDN);
    mpfr_mul_2si(*error, *error, -96, MPFR_RNDN);
    mpfr_sub(*low, exact, *error, directions[static_cast<int>(rounding)]);
    mpfr_add(*high, exact, *error, directions[static_cast<int>(rounding)]);
    return mpfr_equal_p(*value, *low) != 0 || mpfr_equal_p(*value, *high) != 0;
}

TEST(Transcendentals, RoundAResultThatIsGoodTo96Bits) {
    Generator generator(8);
    for (const Function& function : functions) {
        const Form& form = form_named(function.name);
        for (int i = 0; i < campaign(4000); ++i) {
            Situation before = generator.situation(modes[i % 12], 2);
            const bool near_one = generator.one_in(2);
            before.fpu.st(0) =
                generator.ordinary(near_one ? -3 : -70, std::min(near_one ? 3 : 70, function.highest_exponent));
            before.fpu.st(1) = generator.ordinary(-3, 3);
            if (form.name == "fyl2x") before.fpu.st(0).sign_exponent &= soft::top_exponent;
            Real x(before.fpu.st(0)), y(before.fpu.st(1));
            function.exact(*x, *y);
            const Situation after = on_reference(form, before);
            ASSERT_TRUE(is_rounding_of(after.fpu.st(function.result), *x, rounding_of(before.fpu.control)))
                << function.name << '\n'
                << describe(before) << describe(after);
        }
    }
}

TEST(Constants, AreRightTo128Bits) {
    Real exact, ten, chopped(128);
    const auto is_chopped_to = [&](const soft::Wide& constant) {
        mpfr_set(*chopped, *exact, MPFR_RNDZ);
        return mpfr_equal_p(*chopped, *Real(constant)) != 0;
    };
    mpfr_const_pi(*exact, MPFR_RNDN);
    EXPECT_TRUE(is_chopped_to(soft::pi));
    mpfr_const_log2(*exact, MPFR_RNDN);
    EXPECT_TRUE(is_chopped_to(soft::ln_2));
    mpfr_ui_div(*exact, 1, *exact, MPFR_RNDN);
    EXPECT_TRUE(is_chopped_to(soft::log2_e));
    mpfr_set_ui(*ten, 10, MPFR_RNDN);
    mpfr_log2(*exact, *ten, MPFR_RNDN);
    EXPECT_TRUE(is_chopped_to(soft::log2_10));
    mpfr_ui_div(*exact, 1, *exact, MPFR_RNDN);
    EXPECT_TRUE(is_chopped_to(soft::log10_2));
}

} // namespace
} // namespace podlift::x87::test
