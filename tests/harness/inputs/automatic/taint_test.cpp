#include "harness/inputs/automatic/taint.hpp"

#include <gmock/gmock.h>

#include "harness/inputs/automatic/shadow.hpp"

namespace podlift::harness::automatic {
namespace {

using ::testing::ElementsAre;
using enum Term::Form;

const Taint pointer(0), length(1);

std::vector<Term> terms(const Taint& taint) { return {taint.terms().begin(), taint.terms().end()}; }

TEST(Taint, AnEndLessItsStartIsTheLength) { EXPECT_EQ(pointer + length + pointer.negated(), length); }

TEST(Taint, APointerLessItsLowBitsIsStillThePointer) { EXPECT_EQ(pointer + pointer.blurred(field).negated(), pointer); }

TEST(Taint, APointerOutlastsAnyNumberOfAdvances) {
    Taint sum = pointer;
    for (u16 input = 1; input < 100; ++input) sum = sum + Taint(input);
    EXPECT_EQ(sum.terms().front(), Term{0});
    EXPECT_EQ(sum.terms().back(), Term{99});
}

TEST(Shadow, AByteWrittenIntoARegisterLeavesItsUpperPart) {
    ShadowRegisters registers;
    registers.write(ShadowRegisters::all_of(1), pointer);
    registers.write({1, 8, 0xff}, length);
    EXPECT_THAT(terms(registers.read(ShadowRegisters::all_of(1))), ElementsAre(Term{0}, Term{1, 8, field}));
    EXPECT_THAT(terms(registers.read({1, 8, 0xff})), ElementsAre(Term{1, 0, field}));
}

TEST(Shadow, MemoryKnowsWhichPartOfAValueIsRead) {
    ShadowMemory memory;
    memory.clear();
    memory.write(0xffe, 4, length);
    EXPECT_EQ(memory.read(0xffe, 4), length);
    EXPECT_THAT(terms(memory.read(0x1000, 2)), ElementsAre(Term{1, -16, field}));
    EXPECT_FALSE(memory.is_untouched(0x1001));
    memory.clear();
    EXPECT_TRUE(memory.is_untouched(0x1001));
}

} // namespace
} // namespace podlift::harness::automatic
