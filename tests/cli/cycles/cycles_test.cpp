#include <gmock/gmock.h>

#include "tests/support/guest.hpp"

namespace podlift::testing {
namespace {

using ::testing::HasSubstr;

TEST(Cycles, TheTracedPortAndUnicornGiveTheSameCounts) {
    const Workspace here;
    for (const char* cpu : {"p54c", "p55c"}) {
        Words arguments{"cycles", kernels_exe(), "-m", manifest_for("kernels"), "--cpu", cpu, "--cases", "5"};
        const Ran unicorn = here.podlift(arguments);
        arguments.insert(arguments.end(), {"--engine", "lifted"});
        ASSERT_EQ(unicorn.status, 0) << unicorn.output;
        EXPECT_GT(unicorn.routine("clip_edges")["cycles"], 1000);
        EXPECT_EQ(unicorn.report, here.podlift(arguments).report);
    }
}

// Four simple instructions in two pairs: two cycles a turn.
TEST(Cycles, ALoopAndItsComments) {
    const Workspace here;
    write_guest(here, {{"negate", ".again: mov [edi], eax | add edi, 4 | dec ecx | jnz .again | ret",
                        "reg.ecx, reg.edi = 1000, buffer(4000)"}});
    const Ran ran = here.podlift({"cycles", "guest.exe", "--html", "cycles.html"});
    EXPECT_THAT(here.read("cycles.html"), HasSubstr("misprediction"));
    EXPECT_NEAR(ran.routine("negate")["cycles"].get<double>(), 2000, 20);

    ASSERT_EQ(here.podlift({"lift", "guest.exe", "-o", "port", "--cycles"}).status, 0);
    EXPECT_THAT(here.read("port/routines/negate.cpp"), HasSubstr("// mov [edi], eax  [U 1]"));
    EXPECT_THAT(here.read("port/routines/negate.cpp"), HasSubstr("// add edi, 0x4    [V 0"));
    EXPECT_EQ(here.podlift({"cycles", "guest.exe", "--cpu", "p6"}).status, 2);
}

} // namespace
} // namespace podlift::testing
