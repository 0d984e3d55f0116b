// Each control word has inline arithmetic of its own. Random inputs to a kernel hardly ever come near its guards.
#include <algorithm>
#include <bit>
#include <cmath>

#include "tests/x87/lockstep.hpp"

namespace podlift::x87::test {
namespace {

template <class Model>
struct Instruction {
    const Form& form;
    typename LockstepOf<Model>::Statement statement;
};

#define INSTRUCTION(name, operands, statement) \
    {form_named(name, operands), [](Model& fpu, [[maybe_unused]] Situation& at) { statement; }}

// The first four are the basic operations on two registers.
template <class Model>
std::vector<Instruction<Model>> instructions() {
    return {
        INSTRUCTION("fadd", "st1", fpu.add(st0, st1)),
        INSTRUCTION("fsub", "st1", fpu.sub(st0, st1)),
        INSTRUCTION("fmul", "st1", fpu.mul(st0, st1)),
        INSTRUCTION("fdiv", "st1", fpu.div(st0, st1)),
        INSTRUCTION("fld", "m32", fpu.push(at.cell<Float32>())),
        INSTRUCTION("fld", "m64", fpu.push(at.cell<Float64>())),
        INSTRUCTION("fild", "m16", fpu.push(at.cell<std::int16_t>())),
        INSTRUCTION("fild", "m32", fpu.push(at.cell<std::int32_t>())),
        INSTRUCTION("fild", "m64", fpu.push(at.cell<std::int64_t>())),
        INSTRUCTION("fld", "st0", fpu.push(st0)),
        INSTRUCTION("fst", "m32", fpu.store(at.cell<Float32>())),
        INSTRUCTION("fstp", "m64", fpu.store(at.cell<Float64>()).pop()),
        INSTRUCTION("fistp", "m32", fpu.store(at.cell<std::int32_t>()).pop()),
        INSTRUCTION("fistp", "m64", fpu.store(at.cell<std::int64_t>()).pop()),
        INSTRUCTION("fxch", "st1", fpu.xch(st1)),
        INSTRUCTION("fchs", "", fpu.chs()),
        INSTRUCTION("fsqrt", "", fpu.sqrt()),
        INSTRUCTION("fcom", "st1", fpu.compare(st1)),
    };
}

template <class TestedModel, std::uint16_t Control>
struct Under {
    using Model = TestedModel;
    static constexpr std::uint16_t control = Control;
};

template <std::uint16_t Control>
using FastUnder = Under<Fast<inputs, capacity - inputs, Control>, Control>;

template <class Tier>
class Tiers : public testing::Test {};

using TestedTiers =
    testing::Types<FastUnder<0x27f>, FastUnder<0x07f>, FastUnder<0x47f>, FastUnder<0xc7f>, FastUnder<0xe7f>,
                   FastUnder<0x37f>, FastUnder<0xf7f>, Under<Ring<0x27f>, 0x27f>, Under<Ring<0xc7f>, 0xc7f>>;
TYPED_TEST_SUITE(Tiers, TestedTiers);

TYPED_TEST(Tiers, MatchTheHostThroughRandomPrograms) {
    using Model = typename TypeParam::Model;
    Generator generator(12);
    const auto table = instructions<Model>();
    for (int program = 0; program < campaign(8000); ++program) {
        generator.only_ordinary = program % 4 != 0;
        // A version must also be right under the words that it was not made for.
        LockstepOf<Model> lockstep(generator, program % 8 == 0 ? modes[program / 8 % 12] : TypeParam::control);
        for (int left = 30; left > 0;) {
            const auto& [form, statement] = table[generator.bits() % (generator.one_in(3) ? 4 : table.size())];
            if (!lockstep.has_room_for(form)) continue;
            --left;
            ASSERT_TRUE(lockstep.step(form, statement, left == 0 || generator.one_in(4))) << "program " << program;
        }
    }
}

// The exact result misses a float, or the midpoint of two, by less than a double can show. Rounding twice is wrong
// there.
TYPED_TEST(Tiers, MatchTheHostWhereADoubleLandsOnABoundary) {
    using Model = typename TypeParam::Model;
    Generator generator(13);
    const auto table = instructions<Model>();
    const auto with_bits = [&](int bits) {
        const auto significand = static_cast<double>(generator.bits() >> (64 - bits) | 1ULL << (bits - 1));
        return std::ldexp(generator.one_in(2) ? significand : -significand, generator.between(-30, 5) - bits);
    };
    const auto widened = [](double value) { return soft::pack(soft::unpack(std::bit_cast<Float64>(value))); };
    for (int i = 0; i < campaign(40000); ++i) {
        const double boundary = with_bits(generator.between(24, 25));
        const double other = with_bits(generator.one_in(2) ? 53 : generator.between(1, 53));
        const double trace = std::ldexp(other, std::ilogb(boundary) - std::ilogb(other) - generator.between(50, 70));
        const std::pair<double, double> operands[] = {
            {boundary, trace}, {boundary, trace}, {boundary / other, other}, {boundary * other, other}};
        Situation start = generator.situation(TypeParam::control, inputs);
        start.fpu.st(0) = widened(operands[i % 4].first);
        start.fpu.st(1) = widened(operands[i % 4].second);
        ASSERT_TRUE(LockstepOf<Model>(generator, start).step(table[i % 4].form, table[i % 4].statement, true));
    }
}

// (1 + e)(1 - e) falls short of 1 by e squared, which a pair of doubles drops. Directed rounding shows it.
TYPED_TEST(Tiers, MatchTheHostWhereTheLowHalvesOfAProductCancel) {
    using Model = typename TypeParam::Model;
    Generator generator(15);
    const auto table = instructions<Model>();
    for (std::uint64_t excess = 1; excess < 500; ++excess) {
        Situation start = generator.situation(TypeParam::control, inputs);
        start.fpu.st(0) = Float80{(1ULL << 63) + excess, 0x3fff};
        start.fpu.st(1) = Float80{0 - 2 * excess, 0x3ffe};
        ASSERT_TRUE(LockstepOf<Model>(generator, start).step(table[2].form, table[2].statement, true));
    }
}

// The integer lies on or beside the midpoint of two doubles, so that the last bits of the other operand decide.
TYPED_TEST(Tiers, MatchTheHostInSumsWithALongInteger) {
    using Model = typename TypeParam::Model;
    Generator generator(14);
    const auto table = instructions<Model>();
    const auto& load =
        *std::ranges::find(table, &form_named("fild", "m64"), [](const auto& each) { return &each.form; });
    for (int i = 0; i < campaign(20000); ++i) {
        const int exponent = generator.between(-70, 120);
        const auto integer = static_cast<std::int64_t>((generator.bits() >> 1 | 1ULL << 62) & ~0x3ffULL) +
                             generator.between(0, 2) * 0x100 + generator.between(-1, 1);
        const double whole = generator.one_in(2) ? 0 : std::ldexp(1, exponent + generator.between(0, 52));
        const double other = generator.one_in(20) ? 0 : whole + std::ldexp(generator.between(-3, 3), exponent);
        Situation start = generator.situation(TypeParam::control, inputs);
        start.fpu.st(0) = soft::pack(soft::unpack(std::bit_cast<Float64>(generator.one_in(2) ? other : -other)));
        LockstepOf<Model> lockstep(generator, start);
        lockstep.choose_operand(generator.one_in(20) ? 0 : integer);
        ASSERT_TRUE(lockstep.step(load.form, load.statement, false));
        ASSERT_TRUE(lockstep.step(table[i % 2].form, table[i % 2].statement, true));
    }
}

} // namespace
} // namespace podlift::x87::test
