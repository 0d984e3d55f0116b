#include <gtest/gtest.h>

#include "tests/x87/generator.hpp"
#include "tests/x87/host.hpp"
#include "tests/x87/judge.hpp"

namespace podlift::x87::test {
namespace {

class ReferenceModel : public testing::Test {
    void SetUp() override {
        if (!host_has_x87) GTEST_SKIP() << "the host has no x87";
    }
};

testing::AssertionResult agrees(const Form& form, const Situation& before) {
    const Situation ours = on_reference(form, before), expected = judge(form, before, ours);
    if (ours == expected) return testing::AssertionSuccess();
    return testing::AssertionFailure() << form.name << ' ' << form.operands << "\nbefore " << describe(before)
                                       << "host   " << describe(expected) << "ours   " << describe(ours);
}

TEST_F(ReferenceModel, MatchesTheHostInEveryFormAndMode) {
    Generator generator(1);
    for (const Form& form : all_forms()) {
        const int cases = campaign(form.operands.starts_with("st") ? 150 : 1000);
        for (const std::uint16_t control : modes) {
            for (int i = 0; i < cases; ++i) ASSERT_TRUE(agrees(form, generator.situation_for(form, control)));
        }
    }
}

TEST_F(ReferenceModel, MatchesTheHostAtTheReservedPrecision) {
    Generator generator(2);
    for (const Form& form : all_forms()) {
        for (int i = 0; i < 100; ++i) ASSERT_TRUE(agrees(form, generator.situation_for(form, 0x17f)));
    }
}

TEST_F(ReferenceModel, ThrowsWhenTheHostHasAnUnmaskedException) {
    Generator generator(3);
    unsigned seen = 0;
    for (const Form& form : all_forms()) {
        // Whether these are exact is the maker's business.
        if (!host_is_amd() && (form.is_transcendental() || form.is_one_of({"fstpnce", "fprem", "fprem1", "fscale"})))
            continue;
        for (int i = 0; i < campaign(1200); ++i) {
            const unsigned unmasked = 1U << generator.between(0, 5);
            Situation ours = generator.situation_for(form, modes[i % 12] & ~unmasked);
            ours.fpu.status &= ~status::exceptions;
            const Situation before = ours;
            Situation host = before;
            form.host(host);

            unsigned thrown = 0;
            try {
                Reference fpu(ours.fpu);
                form.reference(fpu, ours);
            } catch (const UnmaskedException& exception) {
                thrown = exception.flags;
                ASSERT_EQ(ours.memory, before.memory) << form.name;
            }
            ASSERT_EQ(thrown, (host.fpu.status & status::summary) != 0 ? unmasked : 0)
                << form.name << ' ' << form.operands << '\n'
                << describe(before) << describe(host);
            seen |= thrown;
        }
    }
    EXPECT_EQ(seen, status::exceptions);
}

TEST(UnmaskingAPendingException, Throws) {
    for (const char* name : {"fldcw", "fldenv", "frstor"}) {
        Situation situation;
        situation.fpu.status = status::zero_divide;
        situation.cell<std::uint32_t>().store(status::zero_divide << 16 | (0x37f & ~status::zero_divide));
        EXPECT_THROW(on_reference(form_named(name), situation), UnmaskedException) << name;
    }
}

TEST(ASlot, NamesARegisterAtRunTime) {
    State state;
    Reference fpu(state);
    fpu.push(Constant::one).push(Constant::zero).push(Slot{1}).add(Slot{2}, Slot{0});
    EXPECT_EQ(state.st(2), (Float80{1ULL << 63, 0x4000}));
}

} // namespace
} // namespace podlift::x87::test
