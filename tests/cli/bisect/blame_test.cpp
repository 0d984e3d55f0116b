#include <gtest/gtest.h>

#include "tests/support/guest.hpp"

namespace podlift::testing {
namespace {

struct Example {
    GuestRoutine routine;
    std::vector<std::pair<std::string, std::string>> edits;
    std::string culprit; // It is the instruction as the report lists it.
};

const std::pair<std::string, std::string> swapped_cmp{"cmp(flags, eax, ebx)", "cmp(flags, ebx, eax)"};
const std::pair<std::string, std::string> wrong_ah{"ah = bl;", "ah = ~bl;"}, wrong_al{"al = cl;", "al = ~cl;"};
const std::string floats =
    "local b = buffer(12) f32[b], f32[b + 4], f32[b + 8] = real(1, 2), real(3, 4), real(5, 6) "
    "reg.esi, reg.edi = b, buffer(4)";
const std::string buffers = "reg.esi, reg.edi = buffer(8), buffer(8)";

// In those with two edits, the first is harmless unless the name says otherwise.
const std::vector<Example> examples{
    {{"zero_shift", "cmp eax, ebx | shl edx, cl | setb al | xor ebx, ebx | ret", "reg.ecx = 0"},
     {swapped_cmp},
     "cmp eax, ebx"},
    {{"masked_shift", "cmp eax, ebx | rol edx, 32 | setb al | xor ebx, ebx | ret", "reg.ecx = 0"},
     {swapped_cmp},
     "cmp eax, ebx"},
    {{"control", "cmp eax, ebx | mov ebx, ecx | setb al | xor ebx, ebx | ret", "reg.ecx = 0"},
     {swapped_cmp},
     "cmp eax, ebx"},
    {{"plain_condition", "cmp eax, ebx | mov edx, ecx | setb al | xor ebx, ebx | ret", "reg.ecx = 0"},
     {{"eax < ebx", "ebx < eax"}},
     "setb al"},
    {{"operand_beside_flags", "cmp edx, eax | jle .done | mov ebx, 1 | .done: mov edx, 0 | ret",
      "reg.edx, reg.eax = 5, 1"},
     {{"cmp(flags, edx, eax);", "cmp(flags, edx, eax); edx = 0;"}},
     "cmp edx, eax"},
    {{"zero_rep", "cmp eax, ebx | repe cmpsb | setb al | xor ebx, ebx | ret", "reg.ecx = 0"},
     {swapped_cmp},
     "cmp eax, ebx"},
    {{"dead_x87", "fld dword [esi] | fld dword [esi+4] | fmul dword [esi+8] | fstp dword [edi] | fstp st0 | ret",
      floats},
     {{"mem.f32(esi))", "mem.f32(esi + 8))"}, {"fpu.mul(", "fpu.add("}},
     "fmul dword ptr [esi+0x8]"},
    {{"dead_byte", "mov ah, bl | mov al, cl | mov [edi], al | xor eax, eax | ret", buffers},
     {wrong_ah, wrong_al},
     "mov al, cl"},
    {{"exchanged", "fld dword [esi] | fld dword [esi+4] | fxch | fstp st0 | fstp dword [edi] | ret", floats},
     {{"mem.f32(esi))", "mem.f32(esi + 8))"}, {"esi + 4", "esi + 8"}},
     "fld dword ptr [esi+0x4]"},
    {{"moved",
      "mov ah, bl | mov al, cl | xchg eax, edx | pushad | popad | mov [esi], edx | mov ecx, 4 | rep movsb | "
      "mov byte [edi-3], 0 | mov byte [esi-3], 0 | xor edx, edx | pushad | popad | ret",
      buffers},
     {wrong_ah, wrong_al},
     "mov al, cl"},
    {{"kept_by_cmov", "mov al, cl | test esp, esp | cmovz eax, ebx | bsf eax, edx | ret", "reg.edx = 0"},
     {wrong_al},
     "mov al, cl"},
    {{"slip_reads_it", "mov ah, bl | add eax, ecx | mov [edi], al | xor eax, eax | ret", buffers},
     {wrong_ah, {"eax += ecx", "eax -= ecx"}},
     "add eax, ecx"},
    {{"slip_revives_it", "mov ah, bl | and eax, 0xff | ret", "reg.ecx = 0"},
     {wrong_ah, {"eax, 0xff)", "eax, 0xffff)"}},
     "and eax, 0xff"},
    {{"harmless_branch",
      "mov ah, bl | test ah, 1 | jz .on | nop | .on: mov al, cl | movzx eax, al | test eax, eax | ret", "reg.edx = 0"},
     {wrong_ah, wrong_al},
     "mov al, cl"},
    {{"two_real_slips", "mov al, cl | add eax, edx | ret", "reg.ebx = 0"}, {wrong_al, {"add(", "sub("}}, "mov al, cl"},
};

TEST(Blame, FallsOnTheFirstEditThatMatters) {
    const Workspace here;
    std::vector<GuestRoutine> routines;
    for (const Example& example : examples) routines.push_back(example.routine);
    write_guest(here, routines);
    ASSERT_EQ(here.podlift({"lift", "guest.exe", "-o", "port"}).status, 0);
    for (const Example& example : examples) {
        for (const auto& [from, to] : example.edits)
            here.edit("port/routines/" + example.routine.name + ".cpp", from, to);
    }

    const Ran ran = here.podlift({"fuzz", "guest.exe", "--port", "port", "--cases", "20"});
    for (const Example& example : examples) {
        const std::string& name = example.routine.name;
        ASSERT_EQ(ran.verdict(name), "mismatch") << name << "\n" << ran.output;
        EXPECT_EQ(ran.routine(name).at("mismatch").at("disassembly"), example.culprit) << name;
    }
}

TEST(Blame, ALongRepeatIsNotTakenForAnEndlessPort) {
    if (!wants_long_tests()) GTEST_SKIP() << "set PODLIFT_LONG=1";
    const Workspace here;
    write_guest(here, {{"f", "repne scasb | lea eax, [ebx+7] | ret", "reg.ecx, reg.edi, reg.eax = 70000000, zeros, 1",
                        "budget = 80_000_000\nsetup = 'zeros = buffer(70000000) "
                        "for i = 0, 70000000 - 8, 8 do i64[zeros + i] = 0 end'"}});
    ASSERT_EQ(here.podlift({"lift", "guest.exe", "-o", "port"}).status, 0);
    here.edit("port/routines/f.cpp", "ebx + 7", "ebx + 8");
    const Ran ran = here.podlift({"fuzz", "guest.exe", "--port", "port", "--cases", "1", "--no-search", "--no-shrink"});
    EXPECT_EQ(ran.routine("f").at("mismatch").at("address"), "0x401002") << ran.output;
}

} // namespace
} // namespace podlift::testing
