#include "tests/lifter/match/made_up.hpp"

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <cstdlib>
#include <ctime>

#include "lifter/match/matcher.hpp"

namespace podlift::lifter::match {
namespace {

using testing::Linked;
using testing::MadeUpProgram;

bool is_long_run() { return std::getenv("PODLIFT_LONG") != nullptr; }

struct Count {
    int routines = 0, placed = 0, changed = 0, changed_placed = 0, globals = 0;
};

// Every twentieth routine changes; as many go, and as many get a sibling.
Count relink_and_match(u32 seed, u32 run) {
    constexpr u32 size = 600;
    MadeUpProgram program(size, seed);
    const Linked before = program.link(run, 0x401000);
    std::set<u32> changed;
    for (u32 number = 0; number < size; ++number) {
        const u32 fate = program.pick(20);
        if (fate == 0) program.change(*changed.insert(number).first);
        if (fate == 1) program.add_sibling(number);
        if (fate == 2) program.drop(number);
    }
    const Linked after = program.link(run, 0x10001000);

    std::set<Address> listed;
    for (const auto& [number, address] : before.routines) listed.insert(address);
    Matcher matcher(before.image, after.image, listed);
    Count count;
    for (const auto& [number, address] : before.routines) {
        const Finding finding = matcher.find(address);
        count.routines += after.routines.contains(number);
        count.changed += changed.contains(number);
        if (!finding.address) continue;
        ++count.placed;
        count.changed_placed += changed.contains(number);
        SCOPED_TRACE(fmt::format("seed {}, runs of {}, routine {}", seed, run, number));
        EXPECT_EQ(finding.address, after.routines.contains(number) ? after.routines.at(number) : 0)
            << name_of(finding.status);
        EXPECT_TRUE(changed.contains(number) || finding.status == Status::identical);
    }
    for (const auto& [number, address] : before.globals) {
        const Placement placement = matcher.addresses().place(address);
        if (!placement.address || !placement.remark.empty()) continue;
        ++count.globals;
        EXPECT_EQ(placement.address, after.globals.at(number)) << "seed " << seed << ", global " << number;
    }
    return count;
}

TEST(MatchMadeUp, PlacesNothingWronglyInAnyOrder) {
    for (u32 seed = 1; seed <= (is_long_run() ? 100 : 4); ++seed) {
        for (const u32 run : {1, 30}) {
            const Count count = relink_and_match(seed, run);
            EXPECT_GE(count.placed, count.routines * 95 / 100);
            EXPECT_GE(count.changed_placed, count.changed * 3 / 4);
            EXPECT_GE(count.globals, 550);
        }
    }
}

double seconds_for(const auto& work) {
    const std::clock_t start = std::clock();
    work();
    return static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC;
}

void decode_all(const Image& image) {
    const Section& code = image.sections[0];
    for (Address at = code.address; at < code.address + code.size;) at = decode(image.bytes_at(at), at)->next();
}

// It prints the times, and asserts only that the routines were placed.
TEST(MatchBenchmark, PrintsTimeBesideThatOfDecoding) {
    if (!is_long_run()) GTEST_SKIP() << "set PODLIFT_LONG=1";
    for (const u32 size : {950, 9500, 95000}) {
        MadeUpProgram program(size, 1);
        const Linked before = program.link(30, 0x401000);
        for (u32 number = 0; number < size; number += 50) program.change(number);
        const Linked after = program.link(30, 0x401000);
        std::set<Address> listed;
        for (u32 i = 0; i < 100; ++i) listed.insert(before.routines.at(i * (size / 100)));

        int placed = 0;
        const double decoding = seconds_for([&] { decode_all(before.image), decode_all(after.image); });
        const double matching = seconds_for([&] {
            Matcher matcher(before.image, after.image, listed);
            for (const Address entry : listed) placed += matcher.find(entry).address.has_value();
        });
        fmt::print("{:5.1f} MB of code: decoding both {:.3f} s, matching {:.3f} s, ratio {:.1f}; {} of 100 placed\n",
                   before.image.sections[0].size / 1e6, decoding, matching, matching / decoding, placed);
        EXPECT_GE(placed, 95);
    }
}

} // namespace
} // namespace podlift::lifter::match
