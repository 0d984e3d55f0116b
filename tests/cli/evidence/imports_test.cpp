#include <gmock/gmock.h>

#include "tests/cli/evidence/evidence.hpp"

namespace podlift::testing {
namespace {

using ::testing::HasSubstr;

constexpr auto callers = R"(extern colour, log_it | global popped:function, kept:function
popped: mov eax, [esp + 4] | or eax, 0x7f000000 | push eax | call colour | ret
kept: push 2 | push dword [esp + 8] | call log_it | add esp, 8 | ret)";

constexpr auto callers_manifest = R"toml([binary]
cases = 20
[routine.popped]
symbol = "popped"
inputs = "stack(word())"
scratch = ["flags"]
[routine.kept]
symbol = "kept"
inputs = "stack(word())"
scratch = ["flags"]
[import.colour]
pops = 4
[import.log_it]
)toml";

std::string hand_ports(const std::string& first, const std::string& second) {
    return R"(#include "runtime/hand_port.h"
static void push(podlift_guest* g, uint32_t value) { podlift_store_u32(g, g->esp -= 4, value); }
PODLIFT_HAND_PORT(popped, g) { const uint32_t given = podlift_load_u32(g, g->esp + 4); )" +
           first + R"( }
PODLIFT_HAND_PORT(kept, g) { const uint32_t given = podlift_load_u32(g, g->esp + 4); )" +
           second + " g->esp += 8; }\n";
}

TEST(Imports, AHandPortMustMakeTheSameCalls) {
    const Workspace here;
    link_elf(here, "a.so", callers, {"-shared"});
    here.write("routines.toml", callers_manifest);
    const auto verdicts = [&](const std::string& first, const std::string& second) {
        here.write("hand.c", hand_ports(first, second));
        const Ran ran = here.podlift({"fuzz", "a.so", "--hand", "hand.c"});
        const Ran replayed = here.podlift({"replay", "a.so", "fixtures", "--hand", "hand.c"});
        for (const char* name : {"popped", "kept"})
            EXPECT_EQ(replayed.verdict(name), ran.verdict(name)) << replayed.output;
        return ran.verdict("popped") + " " + ran.verdict("kept");
    };
    ASSERT_EQ(here.podlift({"export", "a.so", "-o", "fixtures"}).status, 0);
    EXPECT_EQ(verdicts(R"(push(g, given | 0x7f000000); g->call(g, "colour");)",
                       R"(push(g, 2); push(g, given); g->call(g, "log_it");)"),
              "match match");
    EXPECT_EQ(verdicts("g->eax = 0;", R"(push(g, 3); push(g, given); g->call(g, "log_it");)"), "mismatch mismatch");
}

TEST(Imports, AStubIsListedAndShipsOnlyIfAskedTo) {
    const Workspace here;
    link_elf(here, "a.so", callers, {"-shared"});
    here.write("routines.toml", std::string(callers_manifest) + "ship = true\nreturns = 7\n");
    const Ran ran = here.podlift({"fuzz", "a.so"});
    EXPECT_THAT(assumed(ran.routine("popped"), "import"), HasSubstr("lifted now stops there"));
    EXPECT_THAT(assumed(ran.routine("kept"), "import"), HasSubstr("log_it"));

    const Ran lifted = here.podlift({"lift", "a.so", "-o", "port"});
    EXPECT_THAT(lifted.report.at("traps").dump(), HasSubstr("colour"));
    EXPECT_THAT(assumed(lifted.report, "import"), HasSubstr("log_it"));
    EXPECT_THAT(assumed(lifted.report, "control_word"), HasSubstr("0x37f"));
    EXPECT_EQ(run_shipped(here, R"(std::printf("%x ", process.cpu.fpu.control);
        std::printf("%s ", podlift::name_of(process.call(port::kept, {1}).reason));
        std::printf("%u ", process.cpu.eax);
        std::printf("%s", podlift::name_of(process.call(port::popped, {1}).reason));)")
                  .output,
              "37f returned 7 import");
}

TEST(Imports, AVariableStopsTheRunByNameUntilItHasAValue) {
    const Workspace here;
    link_elf(here, "data.so", "global mode:data 4 | section .data | mode: dd 5", {"-shared"});
    link_elf(here, "a.so",
             "extern mode | global it:function | it: mov eax, [slot] | mov eax, [eax] | add eax, eax | ret |"
             "section .data | slot: dd mode",
             {"-shared"});
    link_elf(here, "copied",
             "extern mode | global it:function, _start | _start: | it: mov eax, [mode] | add eax, eax | ret",
             {"data.so"});
    const std::string manifest = "[routine.it]\nsymbol = 'it'\ncases = 5\n";
    for (const char* binary : {"a.so", "copied"}) {
        here.write("routines.toml", manifest);
        for (const char* oracle : {"unicorn", "native"}) {
            const Ran ran = here.podlift({"fuzz", binary, "--oracle", oracle});
            EXPECT_EQ(ran.verdict("it"), "inconclusive") << ran.output;
            EXPECT_THAT(ran.output, HasSubstr("the imported variable mode")) << binary;
        }
        for (const char* engine : {"lifted", "unicorn", "native"})
            EXPECT_EQ(here.podlift({"run", binary, "--engine", engine}).routine("it").at("import"), "mode") << engine;

        here.write("routines.toml", manifest + "inputs = ''\n[import.mode]\nvalue = 21\n");
        EXPECT_EQ(here.podlift({"run", binary}).routine("it").at("registers").at("eax"), "0x2a") << binary;
        EXPECT_EQ(here.podlift({"fuzz", binary}).verdict("it"), "match") << binary;
    }
}

} // namespace
} // namespace podlift::testing
