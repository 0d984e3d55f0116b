// Calls that are followed by data, that come back elsewhere, or that go to made-up callbacks.

#include <gmock/gmock.h>

#include "tests/cli/period/shipped.hpp"
#include "tests/support/assemble.hpp"
#include "tests/support/guest.hpp"

namespace podlift::testing {
namespace {

using ::testing::HasSubstr;

constexpr auto whole = "coverage = 100";

TEST(Calls, DataAfterThemIsNoCodeAndTheyMayReturnPastACaller) {
    const Workspace here;
    write_guest(
        here,
        {{"text",
          "call .measure | db 'LAP RECORD BEATEN', 0 | add eax, [esp + 4] | ret | .measure: mov edx, [esp] | or eax, "
          "-1 |"
          ".next: inc eax | cmp byte [edx + eax], 0 | jne .next | lea edx, [edx + eax + 1] | mov [esp], edx | ret",
          "stack(word())", whole},
         // The callee pops its return address, and jumps past the number there.
         {"numbers",
          "xor eax, eax | call .add | dd 0x0f0b0f0b | call .add | dd 0xf0f4f0f5 + 9 | ret |"
          ".add: pop edx | add eax, [edx] | add edx, 4 | jmp edx",
          "", whole},
         {"through_frame",
          "call .load | dw 0x0b0f | inc eax | ret |"
          ".load: push ebp | mov ebp, esp | mov eax, [ebp + 4] | movzx eax, word [eax] | add dword [ebp + 4], 2 | pop "
          "ebp | ret",
          "", whole},
         // Here the bytes after the call are code, which the callee skips if it has succeeded.
         {"skip_return",
          "mov eax, [esp + 4] | call .check | jmp short .bad | ret | .bad: mov eax, 77 | ret |"
          ".check: test eax, eax | js .out | add dword [esp], 2 | .out: ret",
          "stack(rand(-5, 5))", whole},
         {"variable",
          "mov eax, [esp + 4] | test eax, eax | js .bad | add [.total], eax | mov eax, [.total] | ret |"
          ".bad: call [0x4f0000] | .total: dd 30",
          "stack(rand(0, 1000))", "coverage = 85"},
         {"twice",
          "mov ecx, [esp + 4] | xor eax, eax | .pixel: call .plot | loop .pixel | ret | .plot: push ecx | call .clip |"
          "pop ecx | add eax, 5 | ret | .clip: test cl, 1 | jz .in | pop edx | pop ecx | .in: ret",
          "stack(rand(1, 20))", whole}});
    expect_matches(here, "guest.exe");
    EXPECT_EQ(here.podlift({"inspect", "guest.exe"}).routine("variable").at("instructions"), 7);
    EXPECT_EQ(shipped_output(here, "guest.exe", R"(
        show(text, {4});
        show(numbers, {});
        show(through_frame, {});
        for (const int value : {3, -3}) show(skip_return, {podlift::u32(value)});
        show(variable, {12});
        show(twice, {64000});)"),
              "21;9;2832;3;77;42;160000;");
    // It is this call that spares the cost of an exception.
    EXPECT_THAT(here.read("port/routines/twice.cpp"), HasSubstr("if (!cpu.try_call("));
}

TEST(Calls, MadeUpCallbacksPopTheirArgumentsAndGivePointers) {
    const Workspace here;
    write_guest(
        here,
        {{"com",
          "push esi | mov esi, [esp + 8] | mov eax, [esi] | push 0 | push 1 | push esi | call [eax + 0x64] |"
          "test eax, eax | jz .out | mov eax, [esi] | push esi | call [eax + 8] | .out: pop esi | ret"},
         {"thiscall_then_cdecl",
          "push ebx | mov ebx, ecx | mov eax, [ecx] | push 5 | call [eax + 4] | push dword [eax + 8] |"
          "call [ebx + 4] | add esp, 4 | pop ebx | ret"},
         {"fills_in_a_pointer",
          "sub esp, 8 | mov ecx, [esp + 12] | mov eax, [ecx] | push esp | push ecx | call [eax] | mov eax, [esp] |"
          "mov byte [eax], 1 | add esp, 8 | ret"}});
    here.write("routines.toml",
               "[binary]\ncases = 100\ncoverage = 100\n[routine.com]\naddress = 0x401000\n"
               "[routine.mixed]\naddress = 0x401100\n[routine.out]\naddress = 0x401200\n");
    expect_matches(here, "guest.exe");
}

TEST(Calls, APortHasTheMethodsOfAnObjectInTheFile) {
    const Workspace here;
    assemble_pe(here / "guest.exe",
                "mov eax, [esp + 4]\npush eax\nmov eax, [eax]\ncall [eax + 8]\nret\nmethod: mov eax, 7\nret 4",
                "dd 0x4ef004, 0, 0, method");
    here.write("case.json", R"({"routine": "sub_401000", "stack": ["0x4ef000"]})");
    const Ran ran = here.podlift({"run", "guest.exe", "--address", "0x401000", "--case", "case.json"});
    EXPECT_EQ(ran.routine("sub_401000").at("registers").at("eax"), "0x7") << ran.output;
}

} // namespace
} // namespace podlift::testing
