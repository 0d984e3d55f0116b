#include "harness/engines/space.hpp"

#include <gmock/gmock.h>

#include "support/error.hpp"
#include "tests/support/podlift.hpp"

namespace podlift::harness {
namespace {

constexpr Address bss = 0x500000, buffer = 0x20000000;

class SpaceTest : public ::testing::Test {
protected:
    const lifter::Image image = lifter::load_image(testing::kernels_exe());
    Space space{image};
    Case start{.setup = std::make_shared<Layer>(Layer{{}, {{bss, {1, 2}}}}),
               .memory = {{{buffer, page_size, true, 7}}, {{bss + 1, {9}}}}};
};

TEST_F(SpaceTest, FindsAndUndoesAStoreThatNobodyReported) {
    space.load(start);
    const u8 junk = *space.host(buffer);
    *space.host(0x700000) = 5;
    *space.host(buffer) = junk + 1;
    EXPECT_EQ(space.changes(start), (std::vector<Patch>{{0x700000, {5}}, {buffer, {static_cast<u8>(junk + 1)}}}));

    start.memory.patches.clear();
    space.load(start);
    EXPECT_EQ(*space.host(0x700000), 0);
    EXPECT_EQ(*space.host(buffer), junk);
    EXPECT_EQ(*space.host(bss + 1), 2);
    EXPECT_TRUE(space.changes(start).empty());
}

TEST_F(SpaceTest, APageThatHasBeenLeftAloneIsWatchedAgain) {
    space.load(start);
    *space.host(0x700000) = 5;
    for (int i = 0; i < 100; ++i) space.load(start);
    EXPECT_FALSE(space.is_touched(0x700000));
    *space.host(0x700001) = 6;
    EXPECT_EQ(space.changes(start), (std::vector<Patch>{{0x700001, {6}}}));
}

TEST_F(SpaceTest, AnAccessIsWholeOrNothing) {
    space.load(start);
    const Bytes four(4, 0xee);
    EXPECT_FALSE(space.write(buffer + page_size - 2, four));
    EXPECT_FALSE(space.write(return_address, four));
    EXPECT_FALSE(space.can_read(0xfffffffe, 4));
    EXPECT_TRUE(space.changes(start).empty());
}

TEST_F(SpaceTest, ARefusedCaseDoesNotSpoilTheNext) {
    Case overlapping = start, astray = start;
    overlapping.memory.regions.push_back({0x401000, page_size});
    astray.memory.patches.push_back({0x10, {1}});
    EXPECT_THROW(space.load(overlapping), Error);
    EXPECT_THROW(space.load(astray), Error);
    space.load(start);
    EXPECT_EQ(*space.host(bss + 1), 9);
}

} // namespace
} // namespace podlift::harness
