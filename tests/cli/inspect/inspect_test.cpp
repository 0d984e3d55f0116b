#include <gmock/gmock.h>

#include "tests/support/guest.hpp"

namespace podlift::testing {
namespace {

using nlohmann::json;
using ::testing::HasSubstr;

json list(const Words& words) { return words; }

std::string corrections(const Ran& ran, const std::string& name) { return ran.routine(name)["corrections"].dump(); }

TEST(Inspect, TellsArgumentsFromSavedRegisters) {
    const Workspace here;
    write_guest(
        here,
        {{"watcom",
          "push ebx | push ecx | mov ebx, eax | movzx ecx, dl | add ebx, ecx | add ebx, [esp + 12] | mov eax, ebx | "
          "pop ecx | pop ebx | ret 4"},
         {"framed",
          "push ebp | mov ebp, esp | sub esp, 8 | mov [ebp + 8], edi | push dword [ebp + 16] | mov dl, 1 | call watcom "
          "| mov edi, [ebp + 8] | leave | ret"},
         {"parks",
          "mov [0x4f0000], ebp | mov [0x4f0004], esi | xor ebp, ebp | mov eax, [0x4f0008] | mov ebp, [0x4f0000] | ret"},
         {"all_saved", "pushad | xor eax, eax | and ebx, 0xff | mov [edi], ebx | popad | ret"},
         {"switches",
          "cmp ecx, 1 | ja .out | jmp [.table + ecx * 4] | .table: dd .load, .out | .load: fld1 | fadd st0, st1 | fstp "
          "st1 |"
          ".out: mov [.patched + 1], al | .patched: mov al, 0 | pxor xmm0, xmm0 | jmp watcom"}});
    const Ran ran = here.podlift({"inspect", "guest.exe"});
    ASSERT_EQ(ran.status, 0) << ran.output;

    const json& watcom = ran.routine("watcom");
    EXPECT_EQ(watcom["uses"], list({"eax", "dl", "stack0"}));
    EXPECT_EQ(watcom["keeps"], list({"ebx", "ecx", "edx", "esi", "edi", "ebp"}));
    EXPECT_EQ(watcom["pops"], 4);
    EXPECT_EQ(watcom["size"], 20);
    here.write("bytes", here.read("guest.exe").substr(0x400, 20));
    EXPECT_EQ(watcom["sha256"], here.run({"sha256sum", "bytes"}).output.substr(0, 64));

    EXPECT_EQ(ran.routine("framed")["uses"], list({"eax", "stack2"}));
    EXPECT_EQ(ran.routine("framed")["keeps"], list({"ebx", "ecx", "esi", "edi", "ebp"}));
    EXPECT_EQ(ran.routine("framed")["callees"], list({"0x401000"}));

    EXPECT_EQ(ran.routine("parks")["uses"], list({"esi"}));
    EXPECT_EQ(ran.routine("parks")["globals_written"], list({"0x4f0000", "0x4f0004"}));
    EXPECT_EQ(ran.routine("parks")["globals_read"], list({"0x4f0000", "0x4f0008"}));
    EXPECT_EQ(ran.routine("all_saved")["uses"], list({"bl", "edi"}));
    EXPECT_EQ(ran.routine("all_saved")["keeps"].size(), 7);

    const json& switches = ran.routine("switches");
    EXPECT_EQ(switches["jump_tables"], list({"0x40140c"}));
    EXPECT_EQ(switches["patched"], list({"0x40141f"}));
    EXPECT_EQ(switches["unsupported"].at(0)["disassembly"], "pxor xmm0, xmm0");
    EXPECT_EQ(switches["x87_depth"], (json{{"inputs", 1}, {"peak", 1}, {"growth", 0}}));
}

TEST(Inspect, SaysWhatToCorrect) {
    constexpr auto fills =
        "test ecx, ecx | jz .out | .again: mov [edi], eax | add edi, 4 | dec ecx | jnz .again | .out: ret 8";
    constexpr auto inputs = "reg.eax, reg.ecx, reg.edi = word(), 5, buffer(20)";
    const Workspace here;
    write_guest(here,
                {{"right", fills, inputs, "uses = ['eax', 'ecx', 'edi']\npops = 8"},
                 {"other_register", fills, "reg.eax, reg.ecx, reg.esi = 1, 5, buffer(20)",
                  "uses = ['eax', 'ecx', 'esi']\npops = 4"},
                 {"exchanged", fills, "reg.eax, reg.edi, reg.ecx = 1, 5, buffer(20)", "uses = ['eax', 'ecx', 'edi']"},
                 {"pinned", fills, inputs, "size = 4\nsha256 = '00000000...0000'\nfaults = [0x401305]"}});
    const Ran ran = here.podlift({"inspect", "guest.exe"});
    EXPECT_EQ(corrections(ran, "right"), "[]");
    EXPECT_THAT(corrections(ran, "other_register"),
                HasSubstr("it reads edi, which `uses` leaves out, and it never reads esi"));
    EXPECT_THAT(corrections(ran, "other_register"), HasSubstr("Write pops = 8"));
    EXPECT_THAT(corrections(ran, "other_register"), HasSubstr("take in edi what `inputs` puts in esi:"));
    EXPECT_THAT(corrections(ran, "exchanged"),
                HasSubstr("take in ecx what `inputs` puts in edi, and in edi what `inputs` puts in ecx:"));
    EXPECT_THAT(corrections(ran, "pinned"), HasSubstr("sha256"));
    EXPECT_THAT(corrections(ran, "pinned"), HasSubstr("0x401305, in `faults`"));
    EXPECT_THAT(ran.output, HasSubstr("Entries to correct: other_register, exchanged, pinned"));
}

TEST(Inspect, NamesTheWritersOfATableThatIsStillZero) {
    constexpr auto looks_up = "and eax, 15 | mov eax, [0x500000 + eax * 4] | ret";
    const Workspace here;
    write_guest(here,
                {{"too_early", looks_up},
                 {"in_time", looks_up, "", "setup = 'call(\"builds\", {})'"},
                 {"builds",
                  "mov ecx, 16 | .again: mov [0x500000 - 4 + ecx * 4], ecx | loop .again | ret | times 0x20 - 15 int3 |"
                  ".unlisted: mov edi, 0x500000 | stosd | ret | call .unlisted"}},
                "[globals]\nsquares = 0x500000\n");
    const Ran ran = here.podlift({"inspect", "guest.exe"});
    EXPECT_EQ(corrections(ran, "in_time"), "[]");
    EXPECT_THAT(corrections(ran, "too_early"), HasSubstr("reads the table at squares while it is still zero"));
    EXPECT_THAT(corrections(ran, "too_early"),
                HasSubstr("builds writes it at 0x401205, the unlisted routine 0x401220 takes its address"));
    EXPECT_EQ(here.podlift({"inspect", "guest.exe", "--writers", "squares"}).report["writers"].at(0)["routine"],
              "builds");
}

} // namespace
} // namespace podlift::testing
