#include <gmock/gmock.h>

#include <array>

#include "tests/cli/evidence/evidence.hpp"

namespace podlift::testing {
namespace {

using ::testing::HasSubstr;
using ::testing::IsEmpty;

TEST(Assumes, EveryReportListsWhatAMatchRestsOn) {
    const Workspace here;
    write_guest(here, {{"plain", "inc eax | ret"},
                       {"clock", "rdtsc | ret"},
                       {"maker", "xor eax, eax | cpuid | ret"},
                       {"stubbed", "call $plain | ret", "", "stubs = ['plain']"},
                       {"pointer", "call ecx | ret", "reg.ecx = routine.plain"},
                       {"partly", "stc | jc .out | inc eax | .out: nop | nop | ret"},
                       {"floats", "fld1 | fstp st0 | ret", "", "control_words = [0x7f, 0x27f]"},
                       {"video", "mov [0xa0000], eax | ret"}});
    here.edit("routines.toml", "inputs = ''''''", "", "[routine.video]");
    const Ran ran = here.podlift({"fuzz", "guest.exe", "--html", "r.html", "--junit", "r.xml"});
    EXPECT_EQ(ran.status, 0) << ran.output;
    EXPECT_THAT(ran.routine("plain").at("assumes"), IsEmpty());

    const std::vector<std::array<std::string, 3>> expected{{"clock", "rdtsc", "at 0x401100"},
                                                           {"maker", "cpuid", "at 0x401202"},
                                                           {"stubbed", "stub", "the stub of plain"},
                                                           {"pointer", "open_pointer", "at 0x401400: 1 target"},
                                                           {"partly", "not_run", "never ran, at 0x401503"},
                                                           {"floats", "control_word", "words 0x7f, 0x27f"},
                                                           {"video", "made_up_memory", "round 0xa0000"}};
    for (const auto& [name, kind, text] : expected) {
        EXPECT_THAT(assumed(ran.routine(name), kind), HasSubstr(text));
        for (const std::string& report : {ran.output, here.read("r.html"), here.read("r.xml")})
            EXPECT_THAT(report, HasSubstr(text));
    }

    const Ran lifted = here.podlift({"lift", "guest.exe", "-o", "port"});
    EXPECT_THAT(lifted.output, HasSubstr("`rdtsc` at 0x401100"));
    EXPECT_THAT(assumed(lifted.report, "open_pointer"), HasSubstr("0x401400"));
    here.podlift({"export", "guest.exe", "-r", "clock", "--cases", "2", "-o", "fixtures"});
    EXPECT_THAT(assumed(here.podlift({"replay", "guest.exe", "fixtures"}).routine("clock"), "rdtsc"),
                HasSubstr("0x401100"));

    here.write("routines.toml", here.read("routines.toml") + "[code]\ntargets = { '0x401400' = [0x401000] }\n");
    EXPECT_THAT(here.podlift({"fuzz", "guest.exe", "-r", "pointer"}).routine("pointer").at("assumes"), IsEmpty());
}

TEST(Assumes, AJumpStaysOpenIfAStoreMayChangeItsTarget) {
    const Workspace here;
    write_guest(here,
                {{"table",
                  "test eax, eax | jz .go | mov dword [.slots + eax * 4 - 4], .other | .go: xor ecx, ecx |"
                  "jmp [.slots + ecx * 4] | .usual: ret | .other: inc eax | ret | align 4 | dd 0 | .slots: dd .usual"},
                 {"slot",
                  "push .usual | mov ecx, esp | mov dword [ecx], .other | pop edx | jmp edx |"
                  ".usual: ret | .other: inc eax | ret"}});
    const Ran lifted = here.podlift({"lift", "guest.exe", "-o", "port"});
    for (const char* name : {"table", "slot"})
        EXPECT_THAT(assumed(lifted.routine(name), "open_pointer"), HasSubstr("`jmp")) << name;
}

// The patched bytes are baked into another routine's C++, which the selection leaves out.
TEST(Selection, AVerdictHoldsForThePortOfTheWholeManifest) {
    const Workspace here;
    write_guest(here, {{"span", "add eax, strict dword 0x11111111 | ret"},
                       {"set_step", "mov ebx, $span | mov [ebx + 1], edx | ret"}});
    EXPECT_EQ(here.podlift({"fuzz", "guest.exe", "-r", "set_step"}).verdict("set_step"), "match");
    here.podlift({"lift", "guest.exe", "-o", "port"});
    EXPECT_EQ(here.podlift({"fuzz", "guest.exe", "--port", "port"}).status, 0);

    here.podlift({"lift", "guest.exe", "-r", "span", "-o", "part"});
    EXPECT_EQ(here.read("part/routines/span.cpp"), here.read("port/routines/span.cpp"));
    EXPECT_FALSE(exists(here / "part/routines/set_step.cpp"));
}

TEST(Lift, WritesNoReportOverAUsersFileInThePort) {
    const Workspace here;
    write_guest(here, {{"it", "inc eax | ret"}});
    here.write("port/main.cpp", "int main() {}\n");
    EXPECT_EQ(
        here.run({podlift_program(), "lift", "guest.exe", "-o", "port", "--force", "--json", "port/main.cpp"}).status,
        2);
    EXPECT_EQ(here.read("port/main.cpp"), "int main() {}\n");
}

TEST(Replay, GivesNoMatchToAPortThatDoesNotBuild) {
    const Workspace here;
    write_guest(here, {{"sound", "inc eax | ret"}, {"broken", "dec eax | ret"}});
    here.podlift({"lift", "guest.exe", "-o", "port"});
    here.podlift({"export", "guest.exe", "-r", "sound", "--cases", "2", "-o", "fixtures"});
    here.write("port/routines/broken.cpp", "syntax error\n");
    EXPECT_EQ(here.podlift({"replay", "guest.exe", "fixtures", "--port", "port"}).verdict("sound"), "error");
}

TEST(Learning, FindsReturnAddressesThatAreKeptOnAnotherStack) {
    const Workspace here;
    write_guest(here, {{"soft",
                        "call .again | ret | .again: pop dword [edi] | add edi, 4 | test eax, eax | jz .out | dec eax |"
                        "call .again | inc eax | .out: sub edi, 4 | push dword [edi] | ret",
                        "reg.eax, reg.edi = 3000, buffer(20000)", "search = false"}});
    const Ran ran = here.podlift({"fuzz", "guest.exe", "--cases", "2"});
    EXPECT_EQ(ran.verdict("soft"), "match") << ran.output;
}

// At 53 bits 1e16 + 1 is 1e16, and at 64 it is not.
TEST(ControlWord, AnElfRoutineRunsAsItsProgramDoes) {
    const Workspace here;
    link_elf(
        here, "program",
        "global _start, lerp:function | section .data | v: dq 1.0e16, 1.0 | section .text |"
        "lerp: fld qword [v] | fadd qword [v + 8] | fsub qword [v] | push eax | fistp dword [esp] | pop eax | ret |"
        "_start: call lerp | mov ebx, eax | mov eax, 1 | int 0x80");
    ASSERT_EQ(here.run({"./program"}).status, 1);
    EXPECT_EQ(here.podlift({"run", "program", "--symbol", "lerp"}).routine("lerp").at("registers").at("eax"), "0x1");
    here.write("routines.toml", "[binary]\ncontrol_words = [0x27f]\n[routine.lerp]\nsymbol = 'lerp'\n");
    EXPECT_EQ(here.podlift({"run", "program"}).routine("lerp").at("registers").at("eax"), "0x0");
}

// The edit takes about a millisecond of each turn, which is hundreds of times what an instruction is allowed.
TEST(SlowPort, IsNotCalledEndless) {
    if (!wants_long_tests()) GTEST_SKIP() << "set PODLIFT_LONG=1";
    const Workspace here;
    write_guest(here, {{"slow", ".again: inc eax | dec ecx | jnz .again | ret", "reg.ecx = 900", "search = false"}});
    here.podlift({"lift", "guest.exe", "-o", "port"});
    here.edit("port/routines/slow.cpp", "#include \"runtime/lifted.hpp\"",
              "#include \"runtime/lifted.hpp\"\n#include <ctime>");
    here.edit("port/routines/slow.cpp", "at(0x401000);",
              "at(0x401000); for (const auto from = std::clock(); std::clock() - from < CLOCKS_PER_SEC / 1000;) {}");
    const Ran ran = here.podlift({"fuzz", "guest.exe", "--port", "port", "--cases", "1"});
    EXPECT_EQ(ran.verdict("slow"), "match") << ran.output;
}

} // namespace
} // namespace podlift::testing
