#include <fmt/format.h>
#include <gmock/gmock.h>

#include "tests/support/guest.hpp"

namespace podlift::testing {
namespace {

using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;

constexpr auto whole = "coverage = 100";

std::vector<std::string> traps_of(const Ran& lifted) {
    std::vector<std::string> traps;
    for (const auto& trap : lifted.report.at("traps")) traps.push_back(trap.at("what"));
    return traps;
}

TEST(JumpTargets, APortHasThemAllBeforeAnyCaseHasRun) {
    const Workspace here;
    write_guest(
        here,
        {{"entry_table",
          "mov edx, [esp + 4] | xor eax, eax | .next: imul eax, eax, 7 | mov ecx, [.ways + edx * 4] | mov [0x4f0000], "
          "ecx |"
          "jmp [0x4f0000] | .ways: dd .a, .b, .c | .a: inc eax | jmp .done | .b: dec eax | jmp .done | .c: not eax |"
          ".done: dec edx | jns .next | ret",
          "stack(rand(0, 2))", whole},
         {"duff",
          "mov ecx, 16 | sub ecx, [esp + 4] | lea ecx, [.body + ecx * 3] | xor eax, eax | jmp ecx |"
          ".body: times 16 add eax, byte 3 | ret",
          "stack(rand(0, 16))", whole},
         {"patched_branch",
          "mov eax, [esp + 4] | add eax, eax | add al, 4 | neg al | mov [.branch + 1], al | xor eax, eax | mov ecx, 3 |"
          "jmp .tail | times 20 add al, 1 | .tail: dec ecx | nop | .branch: jnz short .tail | ret",
          "stack(rand(0, 20))", whole},
         {"patched_call",
          "imul eax, [esp + 4], 3 | inc eax | mov [.call + 1], eax | .call: call .body | ret |"
          ".body: times 20 add ebx, byte 5 | ret",
          "stack(rand(0, 20))", whole},
         {"pushed",
          "push dword [.ways + eax * 4] | test ebx, ebx | js .on | neg ebx | .on: ret | .ways: dd .a, .b |"
          ".a: inc ebx | .b: ret",
          "reg.eax = rand(0, 1)", whole}});
    const Ran lifted = here.podlift({"lift", "guest.exe", "-o", "port"});
    ASSERT_EQ(lifted.status, 0) << lifted.output;
    EXPECT_THAT(traps_of(lifted), IsEmpty());
    // With --port nothing is learned, so a missing target is an error.
    const Ran fuzzed = here.podlift({"fuzz", "guest.exe", "--port", "port", "--cases", "300", "--jobs", "1"});
    EXPECT_EQ(fuzzed.status, 0) << fuzzed.output;
}

// Its callback at 0x401100 leaves the x87 alone, and the others do not.
std::vector<GuestRoutine> caller_of(const std::string& callback) {
    return {{"caller",
             "fld qword [eax] | fdiv qword [eax + 8] | call [eax + 32] | fdiv qword [eax + 8] | fstp qword [eax + 16] "
             "| ret",
             fmt::format(
                 "local b = buffer(64); f64[b] = real(1, 9); f64[b + 8] = real(1, 9); u32[b + 32] = {}; reg.eax = b",
                 callback)},
            {"none", "ret"},
            {"more", "fldpi | ret"},
            {"chop", "push 0xc7f | fldcw [esp] | pop ecx | ret"}};
}

TEST(JumpTargets, ALearnedTargetLeavesACallOpen) {
    const Workspace here;
    write_guest(here, caller_of("routine.none"));
    const Ran learning = here.podlift({"fuzz", "guest.exe", "-r", "caller", "--cases", "20", "--jobs", "1"});
    ASSERT_THAT(here.read("routines.learned.toml"), HasSubstr("0x401100")) << learning.output;
    const Ran lifted = here.podlift({"lift", "guest.exe", "-o", "port"});
    EXPECT_THAT(traps_of(lifted), ::testing::ElementsAre(HasSubstr("unknown pointer: call [eax+0x20]")));
    EXPECT_THAT(here.read("port/routines/caller.cpp"), Not(HasSubstr("PODLIFT_FAST_X87")));

    write_guest(here, caller_of("one(routine.more, routine.chop)"));
    const Ran others =
        here.podlift({"fuzz", "guest.exe", "-r", "caller", "--port", "port", "--cases", "20", "--jobs", "1"});
    EXPECT_EQ(others.verdict("caller"), "match") << others.output;

    write_guest(here, caller_of("routine.none"), "[code]\ntargets = { '0x401005' = [0x401100] }\n");
    EXPECT_THAT(traps_of(here.podlift({"lift", "guest.exe", "-o", "stated"})), IsEmpty());
    EXPECT_THAT(here.read("stated/routines/caller.cpp"), HasSubstr("PODLIFT_FAST_X87"));
}

} // namespace
} // namespace podlift::testing
