#include <gmock/gmock.h>

#include "tests/support/guest.hpp"

namespace podlift::testing {
namespace {

using ::testing::HasSubstr;

// The division is started early on one path only, so the stack has two depths where the paths meet.
const GuestRoutine overlapped{
    "overlapped",
    "fld dword [esi] | test ecx, ecx | jz .joined | fld1 | fdiv st0, st1 | .joined: inc eax | test ecx, ecx | "
    "jz .done | fmulp st1, st0 | .done: fstp dword [esi] | ret",
    "reg.esi, reg.ecx = buffer(4), rand(0, 1) f32[reg.esi] = one(0, real(-9, 9), real(-9, 9))",
    "control_words = [0x27f, 0xc7f]"};

// Here the paths that the guards are for are taken: it may pop more than it has pushed, or push more than eight.
const GuestRoutine unbalanced{
    "unbalanced",
    "jecxz .popping | .pushing: fld dword [esi] | fadd st0, st0 | loop .pushing | .popping: cmp edx, 1 | jb .done | "
    "fst dword [esi+edx*4] | fstp st0 | adc eax, 1 | dec edx | jmp .popping | .done: ret",
    "reg.esi, reg.ecx, reg.edx = buffer(64), rand(0, 10), rand(0, 10) f32[reg.esi] = real(-9, 9)"};

// What fincstp does is left to the ring.
const GuestRoutine rotating{"rotating", "fld dword [esi] | fld1 | fincstp | fmul st0, st7 | fstp dword [esi] | ret",
                            "reg.esi = buffer(4) f32[reg.esi] = real(-9, 9)"};

// The last register to be pushed is st0 again once the stack is empty, and fxam shows its sign.
const GuestRoutine examining{"examining",
                             "times 8 fld dword [esi] | times 7 fstp st0 | jecxz .both | fstp st0 | jmp .both | "
                             ".both: fxam | fnstsw ax | ret",
                             "reg.esi, reg.ecx = buffer(4), rand(0, 1) f32[reg.esi] = real(-9, 9)"};

TEST(Modes, ADepthThatDiffersByPathStillGetsTheFastModel) {
    const Workspace here;
    write_guest(here, {overlapped, unbalanced, rotating, examining});
    ASSERT_EQ(here.podlift({"lift", "guest.exe", "-o", "port"}).status, 0);
    EXPECT_THAT(here.read("port/routines/overlapped.cpp"), HasSubstr("PODLIFT_FAST_X87"));
    EXPECT_THAT(here.read("port/routines/unbalanced.cpp"), HasSubstr("cpu.x87_allows("));
    EXPECT_THAT(here.read("port/routines/rotating.cpp"), HasSubstr("PODLIFT_RING_X87"));
    Words command{"fuzz", "guest.exe", "--port", "port", "--oracle", "native"};
    const Ran portable = here.podlift(command);
    EXPECT_EQ(portable.status, 0) << portable.output;
#ifdef __x86_64__
    command.emplace_back("--host-x87");
    const Ran on_host = here.podlift(command);
    EXPECT_EQ(on_host.status, 0) << on_host.output;
#endif
}

TEST(Modes, ALeafIsCalledDirectlyAndMayStillReturnElsewhere) {
    const Workspace here;
    write_guest(here, {{"f", "call .leaf | add eax, 1 | ret | .leaf: sub edx, edx | mov [esi], edx | ret",
                        "reg.esi = case % 4 == 3 and reg.esp - 4 or buffer(4)"}});
    ASSERT_EQ(here.podlift({"lift", "guest.exe", "-o", "port"}).status, 0);
    EXPECT_THAT(here.read("port/routines/f.cpp"), HasSubstr("cpu.call_leaf("));
    const Ran ran = here.podlift({"fuzz", "guest.exe", "--no-search"});
    EXPECT_EQ(ran.verdict("f"), "match") << ran.output;
    EXPECT_LT(ran.routine("f").at("returned"), ran.routine("f").at("cases"));
}

#ifdef __x86_64__
TEST(Modes, TheHostsX87MatchesAndTheVerdictSaysThatItWasUsed) {
    for (const char* compiler : {"CXX=g++", "CXX=clang++-19"}) {
        const Ran ran = Workspace().podlift({"fuzz", kernels_exe(), "-m", manifest_for("kernels"), "--host-x87",
                                             "--oracle", "native", "--cases", "300"},
                                            {compiler});
        EXPECT_EQ(ran.status, 0) << compiler << "\n" << ran.output;
        EXPECT_THAT(ran.output, HasSubstr("PODLIFT_HOST_X87"));
    }
}
#endif

TEST(Modes, AQuickVerdictSaysSoAndStillFindsASlip) {
    const Workspace here;
    write_guest(here, {{"f", "lea eax, [ecx+7] | ret", "reg.ecx = word()"}});
    ASSERT_EQ(here.podlift({"lift", "guest.exe", "-o", "port"}).status, 0);
    const Words command{"fuzz", "guest.exe", "--port", "port", "--quick"};
    const Ran ran = here.podlift(command);
    EXPECT_EQ(ran.verdict("f"), "match");
    EXPECT_THAT(ran.output, HasSubstr("an unoptimised build"));
    here.edit("port/routines/f.cpp", "ecx + 7", "ecx + 8");
    EXPECT_EQ(here.podlift(command).routine("f").at("mismatch").at("address"), "0x401000");
}

TEST(Modes, AQuickBuildMayTakeMoreStepsThanTheOriginal) {
    const Workspace here;
    write_guest(here, {{"f", "lea eax, [ecx+7] | ret", "reg.ecx = word()"}});
    ASSERT_EQ(here.podlift({"lift", "guest.exe", "-o", "port"}).status, 0);
    here.edit("port/routines/f.cpp", "eax = ecx + 7;",
              "for (int i = 0; i < 20000; ++i) { at(0x401000); eax = ecx + 7; }");
    EXPECT_EQ(here.podlift({"fuzz", "guest.exe", "--port", "port", "--quick", "--cases", "20"}).verdict("f"), "match");
}

// With ecx at zero the case is smaller and still differs, but only by the second slip.
TEST(Modes, ShrinkingStaysWithTheFirstOfTwoSlips) {
    const Workspace here;
    write_guest(here, {{"f", "lea edx, [ecx+ebx] | lea eax, [esi+7] | ret", "reg.ecx = rand(1, 1000)"}});
    ASSERT_EQ(here.podlift({"lift", "guest.exe", "-o", "port"}).status, 0);
    here.edit("port/routines/f.cpp", "ecx + ebx", "ebx");
    here.edit("port/routines/f.cpp", "esi + 7", "esi + 8");
    const auto mismatch = here.podlift({"fuzz", "guest.exe", "--port", "port", "--quick"}).routine("f").at("mismatch");
    EXPECT_EQ(mismatch.at("address"), "0x401000");
    EXPECT_LT(mismatch.at("shrunk")["to"]["nonzero_bytes"], mismatch.at("shrunk")["from"]["nonzero_bytes"]);
}

TEST(Modes, ALessonDoesNotRunAgainWhatNeverCameToIt) {
    const Workspace here;
    write_guest(here, {{"f", "jecxz .done | call g | .done: ret", "reg.ecx = 0", "coverage = 0"},
                       {"g", "jecxz .done | mov eax, [esi] | jmp eax | mov edx, ebx | .done: ret",
                        "reg.ecx, reg.esi = rand(0, 1), buffer(4) u32[reg.esi] = 0x401106"}});
    const Ran learning = here.podlift({"fuzz", "guest.exe", "--no-search", "--jobs", "1"});
    EXPECT_THAT(here.read("routines.learned.toml"), HasSubstr("0x401106"));
    EXPECT_EQ(learning.output.find("] f - "), learning.output.rfind("] f - ")) << learning.output;
    EXPECT_EQ(learning.routine("f"), here.podlift({"fuzz", "guest.exe", "--no-search"}).routine("f"));
}

TEST(Modes, EachVerdictIsPrintedBeforeTheReport) {
    const Workspace here;
    write_guest(here, {{"f", "inc eax | ret", "reg.eax = word()"}, {"g", "dec eax | ret", "reg.eax = word()"}});
    EXPECT_THAT(here.podlift({"fuzz", "guest.exe"}).output,
                ::testing::ContainsRegex(R"(^\[1/2\] [fg] - match.\[2/2\] [fg] - match.*routine +verdict)"));
}

} // namespace
} // namespace podlift::testing
