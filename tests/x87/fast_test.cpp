#include <gtest/gtest.h>

#include "tests/x87/lockstep.hpp"

namespace podlift::x87::test {
namespace {

// The table of forms has the statements for this model.
class Lockstep : public LockstepOf<TestedFast> {
public:
    using LockstepOf::LockstepOf;

    bool can_run(const Form& form) const { return form.fast != nullptr && has_room_for(form); }
    testing::AssertionResult step(const Form& form, bool spills) { return LockstepOf::step(form, form.fast, spills); }
};

TEST(FastModel, MatchesTheHostInEveryFormAndMode) {
    Generator generator(4);
    for (const Form& form : all_forms()) {
        if (form.fast == nullptr || form.reads > inputs) continue;
        for (const std::uint16_t control : modes) {
            const int cases = campaign(rounding_of(control) == Rounding::nearest ? 2000 : 400);
            for (int i = 0; i < cases; ++i) ASSERT_TRUE(Lockstep(generator, control).step(form, true));
        }
    }
}

TEST(FastModel, MatchesTheHostThroughRandomPrograms) {
    Generator generator(5);
    std::vector<const Form*> forms;
    for (const Form& form : all_forms()) {
        const int weight = form.fast == nullptr ? 0 : form.growth > 0 && form.memory != Memory::none ? 6 : 1;
        forms.insert(forms.end(), weight, &form);
    }
    for (int program = 0; program < campaign(40000); ++program) {
        generator.only_ordinary = program % 4 != 0;
        Lockstep lockstep(generator, modes[program % 3 * 4]);
        for (int left = 40; left > 0;) {
            const Form& form = *forms[generator.bits() % forms.size()];
            if (!lockstep.can_run(form)) continue;
            if (--left > 0 && generator.one_in(30)) {
                lockstep.call(form);
            } else {
                ASSERT_TRUE(lockstep.step(form, left == 0 || generator.one_in(4))) << "program " << program;
            }
        }
    }
}

// Results within 2^-100 of a rounding boundary, which pairs of doubles cannot tell from the boundary itself.
TEST(FastModel, MatchesTheHostWhereTailsAlmostCancel) {
    Generator generator(9);
    const auto near_one = [&](int exponent) {
        const std::uint64_t tail = 1ULL << generator.between(0, 10);
        const bool negative = generator.one_in(2), below = generator.one_in(2);
        return soft::encode(negative, soft::bias + exponent - below, below ? -tail : soft::integer_bit + tail);
    };
    for (const Form& form : all_forms()) {
        if (form.operands != "st1" || !form.is_one_of({"fadd", "fsub", "fmul", "fdiv"})) continue;
        for (int i = 0; i < campaign(40000); ++i) {
            Situation start = generator.situation(modes[i % 12], inputs);
            start.fpu.st(0) = near_one(0);
            start.fpu.st(1) = near_one(0);
            if (form.is_one_of({"fadd", "fsub"})) {
                constexpr int boundaries[] = {23, 24, 52, 53};
                start.fpu.st(0).significand ^= soft::integer_bit >> boundaries[generator.between(0, 3)];
                start.fpu.st(1) = near_one(generator.between(-65, -53));
            }
            ASSERT_TRUE(Lockstep(generator, start).step(form, true));
        }
    }
}

// The estimate of such a quotient is often off by a trace, which must not count as an inexact result.
TEST(FastModel, MatchesTheHostOnExactQuotientsOfWideValues) {
    Generator generator(10);
    for (int i = 0; i < campaign(40000); ++i) {
        Situation start = generator.situation(modes[i % 12], inputs);
        const int quotient_bits = generator.between(2, 8);
        const auto divisor = static_cast<std::int64_t>(generator.bits() >> (quotient_bits + 1));
        start.fpu.st(0) = soft::pack(soft::unpack(divisor * generator.between(1, 1 << quotient_bits)));
        start.fpu.st(1) = soft::pack(soft::unpack(divisor));
        ASSERT_TRUE(Lockstep(generator, start).step(form_named("fdiv", "st1"), true));
    }
}

// These have inline paths of their own.
TEST(FastModel, MatchesTheHostOnLongIntegers) {
    Generator generator(6);
    const Form& load = form_named("fild", "m64");
    std::vector<const Form*> operations;
    for (const Form& form : all_forms()) {
        if (form.fast != nullptr && form.is_one_of({"fadd", "fsub", "fsubr", "fmul", "faddp", "fsubp"}) &&
            form.reads < 3) {
            operations.push_back(&form);
        }
    }
    for (int i = 0; i < campaign(200000); ++i) {
        Lockstep lockstep(generator, 0x27f);
        if (i % 4 == 0) lockstep.call(load);
        ASSERT_TRUE(lockstep.step(load, false));
        ASSERT_TRUE(lockstep.step(*operations[generator.bits() % operations.size()], true));
    }
}

// Short chains of floats skip the range test. Longer ones leave a double's range, and must not.
TEST(FastModel, MatchesTheHostOnChainsOfExtremeFloats) {
    Generator generator(11);
    const Form* const forms[] = {&form_named("fmul", "m32"),  &form_named("fmul", "m32"), &form_named("fmul", "m32"),
                                 &form_named("fmul", "st0"),  &form_named("fadd", "m32"), &form_named("fsub", "m32"),
                                 &form_named("fimul", "m32"), &form_named("fst", "m32"),  &form_named("fst", "m64")};
    for (int i = 0; i < campaign(40000); ++i) {
        const int lowest = i % 2 == 0 ? -150 : 124;
        generator.exponents = {lowest, lowest + (i % 2 == 0 ? 30 : 4)};
        Lockstep lockstep(generator, 0x27f);
        ASSERT_TRUE(lockstep.step(form_named(i % 3 == 0 ? "fild" : "fld", "m32"), false));
        for (int left = generator.between(1, 14); left > 0; --left) {
            ASSERT_TRUE(lockstep.step(*forms[generator.bits() % std::size(forms)], left == 1)) << "chain " << i;
        }
    }
}

TEST(FastModel, ThrowsAsTheReferenceDoesOnceExceptionsAreUnmasked) {
    Generator generator(7);
    const auto thrown_by = [](const auto& run) -> unsigned {
        try {
            run();
        } catch (const UnmaskedException& exception) {
            return exception.flags;
        }
        return 0;
    };
    for (const Form& form : all_forms()) {
        for (int i = 0; form.fast != nullptr && form.reads <= inputs && i < campaign(600); ++i) {
            Situation ours = generator.situation(0x27f, inputs);
            generator.fill_memory(form.memory, ours);
            Situation expected = ours;
            const std::uint16_t control = modes[i % 12] & ~(1U << generator.between(0, 5));
            TestedFast fast(ours.fpu);
            Reference reference(expected.fpu);
            ASSERT_EQ(thrown_by([&] { form.fast(fast.set_control_word(control), ours); }),
                      thrown_by([&] { form.reference(reference.set_control_word(control), expected); }))
                << form.name << ' ' << describe(expected);
            ASSERT_EQ(ours.memory, expected.memory) << form.name;
        }
    }
}

TEST(FastModel, EntersOnlyWithItsInputsAndRoomAndEverythingMasked) {
    using Model = Fast<2, 3>;
    for (unsigned top = 0; top < 8; ++top) {
        for (unsigned occupied = 0; occupied < 256; ++occupied) {
            State state{0x27f, static_cast<std::uint16_t>(top << 11), static_cast<std::uint8_t>(occupied)};
            EXPECT_EQ(Model::can_enter(state), !state.is_empty(0) && !state.is_empty(1) && state.is_empty(5) &&
                                                   state.is_empty(6) && state.is_empty(7));
            state.control &= ~status::zero_divide;
            EXPECT_FALSE(Model::can_enter(state));
        }
    }
}

TEST(FastModel, ThrowsWhenEditedCodeLeavesItsStack) {
    using Model = Fast<0, 2>;
    State state;
    EXPECT_THROW(Model(state).pop(), DepthExceeded);
    EXPECT_THROW(Model(state).sin(), DepthExceeded);
    EXPECT_THROW(Model(state).push(Constant::one).add(st0, st1), DepthExceeded);
    EXPECT_THROW(Model(state).push(Constant::one).xch(st7), DepthExceeded);
    EXPECT_THROW(Model(state).push(Constant::one).push(st0).push(st0), DepthExceeded);
    EXPECT_THROW((Fast<0, 0>(state).push(Constant::one)), DepthExceeded);
}

TEST(FastModel, ThrowsWhenACalleeLeavesItsStack) {
    const auto call = [](void (*callee)(Reference)) {
        State state;
        Fast<0, 2> fpu(state);
        fpu.push(Constant::one).spill();
        callee(Reference(state));
        fpu.reload();
    };
    EXPECT_NO_THROW(call([](Reference fpu) { fpu.push(st0); }));
    EXPECT_THROW(call([](Reference fpu) { fpu.push(st0).push(st0); }), DepthExceeded);
    EXPECT_THROW(call([](Reference fpu) { fpu.pop().pop(); }), DepthExceeded);
    EXPECT_THROW(call([](Reference fpu) { fpu.free(st0); }), DepthExceeded);
}

TEST(FastModel, HoldsAllEightRegistersAcrossACall) {
    State ours, expected;
    const auto fill = [](auto fpu) {
        for (int i = 0; i < 8; ++i) fpu.push(static_cast<Constant>(i % 7));
        fpu.spill();
        fpu.reload();
        fpu.add(st7, st0).spill();
    };
    fill(Fast<0, 8>(ours));
    fill(Reference(expected));
    EXPECT_EQ(ours, expected);
}

} // namespace
} // namespace podlift::x87::test
