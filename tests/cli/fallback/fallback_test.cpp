#include <gmock/gmock.h>

#include "tests/support/guest.hpp"

namespace podlift::testing {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

// The builder at 0x401780 is not listed. It points 0x4f0000 at a table.
const std::vector<GuestRoutine> routines{
    {"checked", "mov edx, [0x4f0000] | movzx eax, al | mov eax, [edx + eax * 4] | ret", "reg.eax = rand(0, 255)",
     "setup = \"check(u32[0x4f0000] ~= 0, 'the pointer is null')\""},
    {"unchecked", "mov edx, [0x4f0000] | movzx eax, al | add eax, [edx + eax * 4] | ret", "reg.eax = rand(0, 255)"},
    {"exchanged", ".next: add eax, [ebx] | add ebx, 4 | dec ecx | jnz .next | ret",
     "reg.ecx, reg.ebx = buffer(64), rand(1, 16)"},
    {"elsewhere", "mov eax, 640 | xor edx, edx | div dword [0x4f0020] | ret", "reg.ecx = 1",
     "setup = 'call(\"elsewhere\")'"},
    {"idle", "cmp dword [0x4f0030], 0 | je .done | mov [edi], eax | .done: ret",
     "reg.edi = buffer(4) watch('out', reg.edi, 4)", "expect = [{ changed = 'out' }]"},
    {"never_writes", "mov eax, [edi] | ret", "reg.edi = buffer(4) watch('out', reg.edi, 4)",
     "expect = [{ changed = 'out' }]"},
    {"too_rare", "and eax, 1 | ret", "reg.eax = word()", "expect = [{ nonzero = 'eax', at_least = 99 }]"},
    {"mistyped", "inc eax | ret | at_address 0x401780 | mov dword [0x4f0000], 0x500000 | ret | call 0x401780",
     "reg.eax = rnad(1, 2)"},
};

class Fallback : public ::testing::Test {
protected:
    Fallback() { write_guest(here, routines); }

    Workspace here;
};

TEST_F(Fallback, SaysWhatItUsedAndWhyAndItsLinesDoTheSame) {
    const Ran ran = here.podlift({"fuzz", "guest.exe", "--cases", "40"});
    const auto expect = [&](const std::string& name, const char* used, const char* why, const char* lines) {
        SCOPED_TRACE(name + "\n" + ran.output);
        EXPECT_EQ(ran.verdict(name), "match");
        const nlohmann::json fallback = ran.routine(name).value("fallback", nlohmann::json::object());
        EXPECT_EQ(fallback.value("used", ""), used);
        EXPECT_THAT(fallback.value("why", ""), HasSubstr(why));
        EXPECT_THAT(fallback.value("lines", ""), HasSubstr(lines));
        EXPECT_THAT(ran.output, HasSubstr(lines));
        EXPECT_EQ(ran.routine(name).at("assumes").at(0).at("kind"), "fallback");
    };
    expect("checked", "amended", "the pointer is null", "setup = \"call(0x401780) check(");
    expect("unchecked", "amended", "0x401109", "setup = \"call(0x401780) \"");
    expect("exchanged", "amended", "0x401200", "exchange('ecx', 'ebx')");
    expect("elsewhere", "automatic", "0x401307", "# no setup, no inputs");
    expect("idle", "automatic", "`changed = out` held in 0.0%", "# no inputs, no expect");

    // What the entry requires is not given up, and a slip in the Lua is not passed over.
    EXPECT_EQ(ran.verdict("never_writes"), "inconclusive");
    EXPECT_THAT(ran.routine("never_writes").at("warnings").dump(), HasSubstr("no better with automatic inputs"));
    EXPECT_EQ(ran.verdict("too_rare"), "inconclusive");
    EXPECT_EQ(ran.verdict("mistyped"), "error");

    here.edit("routines.toml", "[routine.exchanged]", ran.routine("exchanged").at("fallback").at("lines"));
    const Ran kept = here.podlift({"fuzz", "guest.exe", "-r", "exchanged"});
    EXPECT_EQ(kept.verdict("exchanged"), "match");
    EXPECT_FALSE(kept.routine("exchanged").contains("fallback"));
}

TEST_F(Fallback, FindsASlipWhoseCaseRepeats) {
    ASSERT_EQ(here.podlift({"lift", "guest.exe", "-r", "elsewhere", "-o", "port"}).status, 0);
    here.edit("port/routines/elsewhere.cpp", "eax = 0x280", "eax = 0x281");
    const Ran ran = here.podlift({"fuzz", "guest.exe", "--address", "0x401300", "--port", "port"});
    ASSERT_EQ(ran.verdict("elsewhere"), "mismatch") << ran.output;
    const Ran again = here.podlift(
        {"bisect", "guest.exe", "--port", "port", "--case", ran.routine("elsewhere").at("mismatch").at("case")});
    EXPECT_EQ(again.routine("elsewhere").at("mismatch").at("address"), "0x401300");

    // Without the manifest, the port still knows the routine at that address.
    std::filesystem::remove(here / "routines.toml");
    EXPECT_EQ(here.podlift({"fuzz", "guest.exe", "--address", "0x401300", "--port", "port"}).verdict("elsewhere"),
              "mismatch");
}

TEST_F(Fallback, IsLeftToMergeAndIsNotForHandPortsOrARunWithoutSearch) {
    for (const std::string shard : {"1", "2"}) {
        here.run({podlift_program(), "fuzz", "guest.exe", "-r", "elsewhere", "-r", "idle", "--shard", shard + "/2",
                  "--json", shard + ".json"});
    }
    EXPECT_EQ(here.podlift({"merge", "guest.exe", "1.json", "2.json"}).report,
              here.podlift({"fuzz", "guest.exe", "-r", "elsewhere", "-r", "idle"}).report);

    EXPECT_EQ(here.podlift({"fuzz", "guest.exe", "-r", "elsewhere", "--no-search"}).verdict("elsewhere"), "error");
    here.write("idle.c",
               "#include \"runtime/hand_port.h\"\nvoid podlift_v1_idle(podlift_guest* guest) { (void)guest; }\n");
    here.edit("routines.toml", "[routine.idle]", "[routine.idle]\nhand_port = 'idle.c'\nscratch = ['flags']");
    const Ran by_hand = here.podlift({"fuzz", "guest.exe", "-r", "idle"});
    EXPECT_EQ(by_hand.verdict("idle"), "inconclusive");
    EXPECT_THAT(by_hand.output, Not(HasSubstr("automatic")));
}

} // namespace
} // namespace podlift::testing
