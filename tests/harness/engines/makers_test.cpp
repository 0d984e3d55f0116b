#include "harness/engines/native/makers.hpp"

#include <gtest/gtest.h>

#include "harness/compare/differences.hpp"
#include "lifter/isa/opcodes.hpp"

// The host's results here are those that Intel's manual describes, so these tests need no Intel processor.
namespace podlift::harness {
namespace {

class SelectorPush : public ::testing::Test {
protected:
    // Gives the number of places in which a host that has stored these bytes, and was corrected, differs from a port.
    std::size_t differences_after(const Bytes& stored, bool is_corrected) {
        for (Space* memory : {&host, &port}) memory->load(start);
        host.write(pushed.cpu.esp, stored);
        port.write(pushed.cpu.esp, Bytes{0x2b, 0, 0, 0});
        if (is_corrected) clear_rest_of_selector_slot(pushed.cpu, host);
        return find_differences({pushed, host}, {pushed, port}, {}, PoppedRegisters::compared, 8).size();
    }

    const lifter::Image image;
    const Case start{.setup = std::make_shared<const Layer>(), .memory = {{{0x10000, page_size, true, 7}}}};
    const Result pushed{.cpu = {.esp = 0x10800}};
    Space host{image}, port{image};
};

TEST_F(SelectorPush, AMoveOfSixteenBitsIsNoDifference) {
    EXPECT_EQ(differences_after({0x2b, 0}, false), 2);
    EXPECT_EQ(differences_after({0x2b, 0}, true), 0);
}

TEST_F(SelectorPush, AnotherSelectorStillIs) { EXPECT_EQ(differences_after({0x23, 0}, true), 1); }

TEST(Transcendentals, MayBeTwoUnitsOffOnlyWithDirectedRounding) {
    const auto accepts = [](u16 control, u64 units) {
        x87::State ours{.control = control, .occupied = 1, .registers = {{0xd76aa47848677021, 0x3ffe}}}, host = ours;
        host.registers[0].significand += units;
        return is_within_tolerance(host, ours);
    };
    EXPECT_TRUE(accepts(0x37f, 1));
    EXPECT_FALSE(accepts(0x37f, 2));
    EXPECT_TRUE(accepts(0xf7f, 2));
    EXPECT_FALSE(accepts(0xf7f, 3));
}

TEST(BitScans, OnlyRepChangesOne) {
    const auto offset = [](const Bytes& bytes) { return prefix_that_changes_bit_scan(*lifter::decode(bytes, 0)); };
    EXPECT_EQ(offset({0x66, 0xf3, 0x0f, 0xbc, 0xc1}), 1);
    EXPECT_EQ(offset({0x0f, 0xbc, 0xf3}), std::nullopt);
    EXPECT_EQ(offset({0xf3, 0xa4}), std::nullopt);
}

} // namespace
} // namespace podlift::harness
