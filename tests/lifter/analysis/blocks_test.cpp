#include "lifter/analysis/blocks.hpp"

#include <gmock/gmock.h>

#include <algorithm>

#include "lifter/analysis/known_bits.hpp"
#include "lifter/analysis/liveness.hpp"
#include "lifter/analysis/undefined_flags.hpp"
#include "lifter/isa/flag_effect.hpp"
#include "tests/support/assemble.hpp"
#include "tests/support/paths.hpp"

namespace podlift::testing {
namespace {

using namespace lifter;
using ::testing::ElementsAre;
using ::testing::IsEmpty;
using ::testing::UnorderedElementsAre;

constexpr Address entry = 0x401000;
constexpr u32 carry = 0x1, zero = 0x40;

class Analysis : public ::testing::Test {
protected:
    void analyse(std::string code) {
        const ScratchDir folder;
        std::ranges::replace(code, '|', '\n');
        assemble_pe(folder / "a.exe", code);
        program = recover_program(load_image(folder / "a.exe"), {entry}, {}, {});
        blocks = find_blocks(program, program.own_instructions(entry));
    }

    // Instructions are counted in the order of their addresses.
    Address nth(int position) const { return std::next(program.sites.begin(), position)->first; }

    Program program;
    Blocks blocks;
};

TEST_F(Analysis, BlocksEndAtBranchesAndCalls) {
    analyse("mov ecx, 4 | again: add eax, ecx | dec ecx | jnz again | call away | inc eax | ret | away: ret");
    ASSERT_EQ(blocks.size(), 4);
    const Block &first = blocks.at(nth(0)), &loop = blocks.at(nth(1));
    const Block &call = blocks.at(nth(4)), &last = blocks.at(nth(5));
    EXPECT_TRUE(first.has_other_way_in);
    EXPECT_THAT(first.successors, ElementsAre(nth(1)));
    EXPECT_EQ(loop.sites.size(), 3);
    EXPECT_THAT(loop.predecessors, UnorderedElementsAre(nth(0), nth(1)));
    EXPECT_THAT(loop.successors, UnorderedElementsAre(nth(1), nth(4)));
    EXPECT_FALSE(loop.has_other_way_in || loop.has_other_way_out);
    EXPECT_TRUE(call.has_other_way_out);
    EXPECT_TRUE(last.has_other_way_in && last.has_other_way_out);
    EXPECT_THAT(last.predecessors, IsEmpty());
}

TEST_F(Analysis, OverlappingInstructionsJoinInABlockOfTheirOwn) {
    // 0xa8 is `test al, N`, which swallows the `inc eax` that the branch goes to.
    analyse("jz inner | db 0xa8 | inner: inc eax | ret");
    EXPECT_THAT(blocks.at(nth(3)).predecessors, UnorderedElementsAre(nth(1), nth(2)));
}

TEST_F(Analysis, ACarryLivesRoundALoop) {
    analyse("again: adc eax, ebx | add edx, esi | dec ecx | jnz again | xor edx, edx | ret");
    const Liveness liveness(blocks);
    EXPECT_EQ(liveness.after(nth(0)).flags & arithmetic_flags, 0);
    EXPECT_EQ(liveness.after(nth(1)).flags & arithmetic_flags, carry);
    EXPECT_EQ(liveness.after(nth(2)).flags & arithmetic_flags, carry | zero);
}

TEST_F(Analysis, OnlyTheBitsThatAreUsedLive) {
    analyse("add eax, ebx | mov cl, ah | shl edx, cl | xor eax, eax | xor ecx, ecx | ret");
    EXPECT_EQ(Liveness(blocks).after(nth(0)).in(reg::eax), 0xff00);
}

TEST_F(Analysis, AShiftByClMayLeaveTheFlagsAlone) {
    analyse("cmp eax, ebx | shl edx, cl | setc al | xor ecx, ecx | ret");
    EXPECT_EQ(Liveness(blocks).after(nth(0)).flags & carry, carry);
}

TEST_F(Analysis, KnownBitsMeetAtAJoinAndAreLostInACall) {
    analyse("and eax, 3 | jz on | mov eax, 0x10 | on: push eax | call away | push eax | ret | away: ret");
    const KnownBits known(program, blocks);
    EXPECT_EQ(known.possible(*program.sites.at(nth(3)).instruction, 0), 0x13);
    EXPECT_EQ(known.possible(*program.sites.at(nth(5)).instruction, 0), ~0U);
}

TEST_F(Analysis, AnUndefinedFlagIsFollowedOnEveryPath) {
    analyse("cmp eax, 1 | jb on | imul eax, ebx | on: setz al | ret");
    EXPECT_TRUE(may_use_undefined(blocks));
    analyse("cmp eax, 1 | jb on | imul eax, ebx | on: setc al | ret");
    EXPECT_FALSE(may_use_undefined(blocks));
}

} // namespace
} // namespace podlift::testing
