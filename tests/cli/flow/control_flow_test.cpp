#include <gmock/gmock.h>

#include "tests/support/guest.hpp"

namespace podlift::testing {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

constexpr auto whole = "coverage = 100";

// What static analysis must find by itself.
const std::vector<GuestRoutine> idioms{
    {"before_table", "ret | align 4 | times 0xf0 - 4 db 0x90 | table: dd watcom.a, watcom.b, watcom.c, watcom.a"},
    {"watcom",
     "cmp eax, 3 | ja .out | jmp [cs:table + eax * 4] | .a: inc ebx | .b: inc ecx | ret | .c: dec ebx | .out: ret",
     "reg.eax = rand(0, 4)", whole},
    {"scan",
     "mov edi, .values | mov ecx, 4 | repne scasb | jmp [cs:.table + ecx * 4] | .values: db 9, 5, 2, 0 | .table: dd "
     ".other, .two, .five, .nine |"
     ".other: inc ebx | ret | .two: inc edx | ret | .five: inc esi | ret | .nine: inc ebp | ret",
     "reg.al = one(2, 5, 9, 7)", whole},
    {"relative",
     "call .here | .here: pop ebx | and eax, 1 | add ebx, [ebx + eax * 4 + .table - .here] | jmp ebx |"
     ".table: dd .a - .here, .b - .here | .a: inc ecx | ret | .b: dec ecx | ret",
     "", whole},
    {"unrolled", "and ecx, 3 | lea ecx, [.first + ecx * 2] | jmp ecx | .first: times 4 add eax, eax | ret", "", whole},
    {"inline_data", "call .past | db 'text' | .past: pop esi | lodsd | ret", "", whole},
    {"runs_on", "inc eax | times 0xff nop", "", whole},
    {"next", "inc ebx | ret", "", whole},
    {"jumps_in", "test eax, 1 | jnz next | test eax, 2 | jnz unrolled.first | ret", "", whole},
    {"never_returns", "and eax, 1 | jz .out | call .fail | dd 0xffffffff, 0xffffffff | .fail: ud2 | .out: ret",
     "reg.eax = one(0, 0, 1)", whole},
    {"recursive", "test ecx, ecx | jz .out | push ecx | dec ecx | call recursive | pop ecx | add eax, ecx | .out: ret",
     "reg.ecx = rand(0, 3000)", whole},
    {"patches",
     "mov [.immediate + 1], eax | mov [.displacement + 2], esi | jmp .immediate | .immediate: mov ebx, 0x11111111 | "
     ".displacement: mov ecx, [0x4f0000] | ret",
     "reg.esi = buffer(4)", whole},
    {"flags_cross_calls", "add eax, ebx | call .callee | adc ecx, 0 | ret | .callee: rcl edx, 1 | ret", "", whole},
    {"thread_block",
     "push dword [fs:0] | mov [fs:0], esp | mov eax, [gs:0x14] | mov ebx, [fs:0x18] | pop dword [fs:0] | ret", "",
     whole},
    {"identifies", "and eax, 3 | cpuid | mov esi, eax | mov edi, edx | rdtsc | ret", "", whole},
    {"segments",
     "push es | mov eax, ds | mov es, eax | push cs | pop es | mov cl, [es:0x401000] | pop es | push ss | pop ss | ret",
     "", whole},
};

TEST(ControlFlow, IdiomsMatchWithNothingToLearn) {
    const Workspace here;
    write_guest(here, idioms);
    for (const char* oracle : {"unicorn", "native"}) {
        const Ran ran = here.podlift({"fuzz", "guest.exe", "--oracle", oracle});
        EXPECT_EQ(ran.status, 0) << ran.output;
        EXPECT_FALSE(exists(here / "routines.learned.toml")) << ran.output;
        EXPECT_EQ(ran.routine("never_returns")["instructions"], 4);
        for (const auto& routine : ran.report["routines"])
            EXPECT_EQ(routine["unicorn_overruled"], 0) << routine["name"];
    }
}

const std::vector<GuestRoutine> surprises{
    {"pointer", "call [esp + 4] | ret | times 0x10 - 5 int3 | inc eax | ret | jmp ecx | dec eax | ret",
     "stack(one(0x401010, 0x401012)); reg.ecx = 0x401014"},
    {"computed", "jmp eax | times 6 inc ebx | ret", "reg.eax = 0x401102 + rand(0, 6)", whole},
    {"through_table",
     "mov [esi], eax | mov [edi], bl | jmp .on | .on: add ecx, 0x11111111 | mov edx, [ebp + 0x10] | ret",
     "reg.esi, reg.edi, reg.ebp, reg.bl = 0x401208, 0x40120e, buffer(128), rand(0, 100)"},
    {"by_setup", "add eax, 0x11111111 | ret", "", "setup = 'u32[0x401301] = 5'"},
    {"skips_data", "call .callee | dd 0xffffffff | inc ebx | ret | .callee: add dword [esp], 4 | ret"},
    {"leaves_early", "call .outer | inc eax | ret | .outer: call .inner | ud2 | .inner: add esp, 4 | ret"},
};

TEST(ControlFlow, WhatWasNotForeseenIsLearnedAndLiftReadsIt) {
    const Workspace here;
    write_guest(here, surprises);
    ASSERT_EQ(here.podlift({"lift", "guest.exe", "-o", "naive"}).status, 0);
    const Ran naive = here.podlift({"fuzz", "guest.exe", "--port", "naive"});
    for (const GuestRoutine& routine : surprises) EXPECT_EQ(naive.verdict(routine.name), "error") << naive.output;
    EXPECT_THAT(naive.output, HasSubstr("patched = [0x401301"));
    ASSERT_FALSE(exists(here / "routines.learned.toml")) << "--port never lifts again";

    const Ran first = here.podlift({"fuzz", "guest.exe"});
    EXPECT_EQ(first.status, 0) << first.output;
    EXPECT_THAT(first.output, HasSubstr("routines.learned.toml"));
    EXPECT_THAT(here.podlift({"fuzz", "guest.exe"}).output, Not(HasSubstr("routines.learned.toml")));

    ASSERT_EQ(here.podlift({"lift", "guest.exe", "-o", "port"}).status, 0);
    const Ran lifted = here.podlift({"fuzz", "guest.exe", "--port", "port", "--oracle", "native"});
    EXPECT_EQ(lifted.status, 0) << lifted.output;
}

TEST(ControlFlow, TheManifestCanStateIt) {
    const Workspace here;
    write_guest(here,
                {{"computed", "jmp eax | inc ebx | ret", "reg.eax = 0x401002"},
                 {"patched", "add eax, 0x11111111 | ret", "u32[0x401101] = word()"}},
                "[code]\ntargets = { '0x401000' = [0x401002] }\npatched = [0x401101]\n");
    const Ran ran = here.podlift({"fuzz", "guest.exe"});
    EXPECT_EQ(ran.status, 0) << ran.output;
    EXPECT_FALSE(exists(here / "routines.learned.toml"));
}

TEST(ControlFlow, ARawDumpRunsAtItsBase) {
    const Workspace here;
    here.write("dump.bin", "\xa1\x06\x10\x77\x01\xc3\x78\x56\x34\x12"); // mov eax, [0x1771006]; ret; dd 0x12345678
    here.write("routines.toml",
               "[binary]\nformat = 'raw'\nbase = 0x1771000\n[routine.load]\naddress = 0x1771000\ninputs = ''\n");
    EXPECT_EQ(here.podlift({"run", "dump.bin"}).routine("load")["registers"]["eax"], "0x12345678");
}

} // namespace
} // namespace podlift::testing
