#include <gmock/gmock.h>
#include <nlohmann/json.hpp>

#include <set>

#include "harness/tools/cycles/operation.hpp"
#include "harness/tools/cycles/report.hpp"
#include "tests/harness/tools/cycles/trace.hpp"

namespace podlift::harness::cycles {
namespace {

using enum Processor;
using ::testing::ContainsRegex;
using ::testing::HasSubstr;

// Two cycles an iteration, and 4 for each of its two mispredictions.
Profile loop_of(int iterations) {
    return first_run(
        trace_code("inc eax | inc ebx | dec ecx | jnz timed_begin", fmt::format("mov ecx, {}", iterations)), p54c);
}

TEST(Loops, AnIterationRunsFromHeadToHead) {
    const LoopProfile loop = loop_of(10).loops.begin()->second;
    EXPECT_EQ(loop.iterations, 9);
    EXPECT_EQ(loop.typical(), 2);
    EXPECT_EQ(loop.slowest, 2 + 4);
    EXPECT_EQ(loop.cycles, 9 * 2 + 4);
}

TEST(Loops, AnOuterLoopIncludesItsInnerLoop) {
    const Trace trace = trace_code(
        "mov ecx, 8 | neg ebx | inner: inc eax | inc ebx | dec ecx | jnz inner | neg ebx | dec edx | jnz timed_begin",
        "mov edx, 6");
    const Profile profile = trained_run(trace, p54c);
    ASSERT_EQ(profile.loops.size(), 2);
    EXPECT_EQ(profile.loops.begin()->second.typical(), 2 + 8 * 2 + 4 + 2);
    EXPECT_EQ(profile.loops.rbegin()->second.typical(), 2);
    EXPECT_EQ(profile.loops.rbegin()->second.iterations, 6 * 7);
}

TEST(Loops, OtherBackwardJumpsAreNotLoops) {
    const Trace rejoins = trace_code(
        "test cl, 1 | jz cold | join: dec ecx | jnz timed_begin | jmp timed_end | cold: nop | jmp join", "mov ecx, 9");
    EXPECT_EQ(first_run(rejoins, p54c).loops.size(), 1);
    const Trace shares_an_exit = trace_code("call f | call f | jmp timed_end | exit: ret | f: nop | jmp exit");
    EXPECT_EQ(first_run(shares_an_exit, p54c).loops.size(), 0);
}

TEST(Loops, ALoopInACalleeDoesNotHideTheCallersLoop) {
    const Trace trace =
        trace_code("jmp outer | f: mov ecx, 3 | inner: dec ecx | jnz inner | ret | outer: call f | dec edx | jnz outer",
                   "mov edx, 5");
    const Profile profile = first_run(trace, p54c);
    ASSERT_EQ(profile.loops.size(), 2);
    EXPECT_EQ(profile.loops.rbegin()->second.iterations, 4);
}

TEST(Loops, ManyLengthsTakeBoundedMemoryAndKeepTheCommonest) {
    LoopProfile loop;
    for (u64 i = 0; i < 3000; ++i) loop.add(0, i % 3 == 2 ? 100 + i : 7);
    EXPECT_LE(loop.lengths.size(), 64);
    EXPECT_EQ(loop.typical(), 7);
}

TEST(Loops, WithNoTypicalLengthTheMeanIsReported) {
    const Profile profile = loop_of(3);
    EXPECT_EQ(profile.loops.begin()->second.typical(), std::nullopt);
    EXPECT_EQ(to_json(profile)["loops"][0]["cycles_per_iteration"], (6 + 2) / 2);
}

TEST(Merging, GivesSumsAndTheSpread) {
    Profile all;
    for (const int iterations : {30, 10, 11}) all.merge(loop_of(iterations));
    EXPECT_EQ(all.min(), 10 * 2 + 8);
    EXPECT_EQ(all.median(), 11 * 2 + 8);
    EXPECT_EQ(all.max(), 30 * 2 + 8);
    EXPECT_EQ(all.cycles, 51 * 2 + 3 * 8);
    EXPECT_EQ(nth(all, 3).in_v, 51);
    EXPECT_EQ(nth(all, 3).lost_to(Stall::mispredicted), (StallCost{6, 6 * 4}));
    EXPECT_EQ(all.loops.begin()->second.iterations, 51 - 3);
    EXPECT_THAT(listing(all), HasSubstr("30 cycles on the Pentium (P54C): the median of 3 calls, from 28 to 68"));
    EXPECT_THROW(all.merge(first_run(trace_code("nop"), p55c)), Error);
}

TEST(Report, ShowsTotalLoopsAndReasons) {
    const Profile profile = loop_of(10);
    const std::string text = listing(profile);
    EXPECT_THAT(text, HasSubstr("28 cycles on the Pentium (P54C)\nCaches are taken as warm."));
    EXPECT_THAT(text, ContainsRegex("0x400020-0x400023 +9 +2 +2.44 +2 +6\n"));
    EXPECT_THAT(text, ContainsRegex("0x400023 +V +10 +8 +0.80 +jnz 0x400020 +\\+4 misprediction \\(2 of 10\\)\n"));
    EXPECT_EQ(cost_text(nth(profile, 0)), "U 1");

    const nlohmann::json json = to_json(profile);
    EXPECT_EQ(json["cycles"], 28);
    EXPECT_EQ(json["loops"][0]["head"], "0x400020");
    EXPECT_EQ(json["loops"][0]["cycles_per_iteration"], 2);
    EXPECT_EQ(json["listing"][3]["pipe"], "V");
    EXPECT_EQ(json["listing"][3]["stalls"]["mispredicted"]["cycles"], 8);
}

TEST(Report, NamesWhatTheProcessorLacksAndDoesNotCountIt) {
    const Trace trace = trace_code("neg eax | cmovz eax, ebx | fcomip st1 | paddw mm0, mm1", "fld1 | fld1");
    const Profile profile = first_run(trace, p54c);
    EXPECT_EQ(profile.cycles, 1);
    EXPECT_THAT(listing(profile), HasSubstr("at least 1 cycles"));
    EXPECT_THAT(listing(profile), HasSubstr("cmovz eax, ebx: this processor does not have it"));
    EXPECT_EQ(to_json(profile)["untimed"].size(), 3);
    EXPECT_EQ(to_json(first_run(trace, p55c))["untimed"].size(), 2);
}

TEST(Report, MarksATimingThatIsTheMiddleOfARange) {
    const Profile profile = first_run(trace_code("fsin", "fld1"), p54c);
    EXPECT_EQ(profile.cycles, (65 + 100) / 2);
    EXPECT_EQ(reasons_text(nth(profile, 0)).find("middle of a range"), 0);
}

TEST(Processor, AnUnknownNameIsAnError) {
    EXPECT_EQ(parse_processor("p55c"), p55c);
    EXPECT_THROW(parse_processor("486"), Error);
}

// Every opcode, with every operation field, on a register and on memory.
std::vector<lifter::Operation> all_instructions() {
    std::vector<lifter::Operation> all;
    for (const Bytes& start : {Bytes{}, Bytes{0x66}, Bytes{0xf3}, Bytes{0x0f}}) {
        for (unsigned code = 0; code < 0x10000; ++code) {
            const bool is_x87 = (code & 0xf800) == 0xd800;
            if ((code & 0xc7) != 0x03 && (code & 0xc7) != 0xc1 && !(is_x87 && start.empty())) continue;
            Bytes bytes = start;
            bytes.insert(bytes.end(), {u8(code >> 8), u8(code), 1, 0, 0, 0, 0, 0, 0, 0});
            if (auto instruction = lifter::decode(bytes, 0x1000)) all.push_back(std::move(*instruction));
        }
    }
    return all;
}

TEST(Timings, CoverEveryInstructionButThoseThatTheManualLists) {
    std::set<std::string> missing;
    for (const lifter::Operation& instruction : all_instructions()) {
        if (instruction.flow() == lifter::Flow::stop || instruction.is_far) continue;
        const TimedOperation operation = describe(instruction, p55c);
        if (operation.untimed == Untimed::no_published_timing) missing.emplace(instruction.name());
        if (operation.untimed) continue;
        EXPECT_GE(operation.clocks, 1) << instruction.text();
        if (!operation.cannot_lead || !operation.cannot_follow) {
            EXPECT_LE(operation.clocks, std::size(pair_clocks)) << instruction.text();
        }
    }
    EXPECT_THAT(missing, ::testing::ElementsAre("cmpxchg8b", "iret", "iretd"));
}

} // namespace
} // namespace podlift::harness::cycles
