// Exception handlers. The offsets and codes are those of winnt.h; none of this was run on Windows.

#include <gmock/gmock.h>

#include "tests/cli/period/shipped.hpp"
#include "tests/support/guest.hpp"

namespace podlift::testing {
namespace {

using ::testing::HasSubstr;

const std::string install = "push .handler | push dword [fs:0] | mov [fs:0], esp |";
const std::string remove = "pop dword [fs:0] | lea esp, [esp + 4] |";
const std::string divisor = "stack(rand(0, 2))";

const std::vector<GuestRoutine> handled{
    {"saturates",
     install + "mov eax, [esp + 12] | mov ecx, [esp + 16] | mov edx, eax | sar edx, 16 | shl eax, 16 | idiv ecx |" +
         remove +
         "ret | .handler: mov eax, [esp + 12] | mov dword [eax + 0xb0], 0x7fffffff | add dword [eax + 0xb8], 2 |"
         "xor eax, eax | ret",
     "stack(rand(0, 0x1000000), one(rand(0, 300), rand(0x1000, 0x100000)))"},
    // The inner handler passes, and the outer one mends the divisor, notes the code, and has the division tried again.
    {"nested",
     install + "mov ecx, [esp + 12] | call .inner |" + remove +
         "ret | .inner: push .passes | push dword [fs:0] | mov [fs:0], esp | mov edx, 1 | xor eax, eax | xor ebx, ebx |"
         "div ecx | lea eax, [ebx + edx] |" +
         remove +
         "ret | .passes: mov eax, 1 | ret | .handler: mov eax, [esp + 4] | movzx edx, byte [eax] | mov eax, [esp + 12] "
         "|"
         "mov [eax + 0xa4], edx | mov dword [eax + 0xac], 2 | xor eax, eax | ret 16",
     divisor},
    {"leaves",
     install + "mov eax, 60 | cdq | div dword [esp + 12] | .out:" + remove +
         "ret | .handler: mov esp, [esp + 8] | or eax, -1 | jmp .out",
     divisor},
    {"resumes_elsewhere",
     install + "mov eax, 60 | div byte [esp + 12] | .out:" + remove +
         "ret | .handler: mov eax, [esp + 12] | mov dword [eax + 0xb8], .failed | xor eax, eax | ret |"
         ".failed: mov eax, 99 | jmp .out",
     divisor},
    // The handler spoils the flags and the x87, and the context brings both back.
    {"keeps_state",
     install +
         "fldpi | fld1 | xor eax, eax | cdq | xor ecx, ecx | stc | std | div ecx | cld | adc eax, 0 | fadd |"
         "push eax | fistp dword [esp] | pop ecx | add eax, ecx |" +
         remove +
         "ret | .handler: fninit | fldz | mov eax, [esp + 12] | add dword [eax + 0xb8], 2 | xor eax, eax | ret",
     ""},
    {"unhandled", install + "mov eax, 60 | cdq | div dword [esp + 12] |" + remove + "ret | .handler: mov eax, 1 | ret",
     divisor, "faults = [0x401519]"},
};

TEST(Exceptions, ADivideErrorGoesAlongTheChain) {
    const Workspace here;
    write_guest(here, handled);
    expect_matches(here, "guest.exe");
    EXPECT_EQ(shipped_output(here, "guest.exe", R"(
        show(saturates, {0x1000000, 1});
        show(saturates, {0x30000, 0x20000});
        for (const unsigned divisor : {0, 1, 3}) show(nested, {divisor});
        for (const unsigned divisor : {0, 2}) show(leaves, {divisor});
        for (const unsigned divisor : {0, 2}) show(resumes_elsewhere, {divisor});
        show(keeps_state, {});
        show(unhandled, {0});
        std::printf("%x", process.memory.u32(podlift::fs_base).load());)"),
              "2147483647;98304;148;149;1;-1;30;99;30;5;divide error at 401519;ffffffff");

    here.edit("port/routines/saturates.cpp", "0x7fffffff", "0x7ffffffe");
    const Ran wrong = here.podlift({"fuzz", "guest.exe", "-r", "saturates", "--port", "port"});
    EXPECT_EQ(wrong.routine("saturates").at("mismatch").at("address"), "0x401035") << wrong.output;
}

// One handler is installed for good. A routine puts the address of what is to be done for it into a slot.
TEST(Exceptions, ASlotNamesTheHandlerInForce) {
    const Workspace here;
    write_guest(
        here,
        {{"start_up",
          "mov eax, [fs:0] | mov [0x4f0010], eax | mov dword [0x4f0014], .handler | mov dword [fs:0], 0x4f0010 | ret |"
          ".handler: mov eax, [esp + 12] | mov edx, [0x4f0000] | mov [eax + 0xb8], edx | xor eax, eax | ret"},
         {"slope",
          "push ebp | mov dword [0x4f0000], .by_ebp | mov ebp, [esp + 8] | mov eax, 600 | cdq | idiv ebp |"
          ".on: inc eax | pop ebp | ret | .by_ebp: mov eax, 0x7ffe | jmp .on",
          "stack(rand(-2, 2))", "setup = \"call('start_up')\""}});
    expect_matches(here, "guest.exe", {"-r", "slope"});
    EXPECT_EQ(shipped_output(here, "guest.exe", "process.call(start_up); show(slope, {0}); show(slope, {2});"),
              "32767;301;");
}

TEST(Exceptions, AnotherFaultUnderAHandlerIsNoMatch) {
    const Workspace here;
    write_guest(here, {{"probe",
                        install + "mov eax, [esp + 12] | mov eax, [eax] | .out:" + remove +
                            "ret | .handler: mov esp, [esp + 8] | or eax, -1 | jmp .out",
                        "stack(chance(0.8) and buffer(4) or 0)", "faults = [0x401017]"}});
    const Ran ran = here.podlift({"fuzz", "guest.exe"});
    EXPECT_EQ(ran.verdict("probe"), "inconclusive");
    EXPECT_THAT(ran.output, HasSubstr("memory access at 0x401017, under the exception handler at 0x401025"));
}

} // namespace
} // namespace podlift::testing
