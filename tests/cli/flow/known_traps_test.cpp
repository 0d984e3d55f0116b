#include <gmock/gmock.h>

#include "tests/support/guest.hpp"

// Situations that other translators and emulators got wrong. Each leaves its answer in eax. The expected values follow
// from the processor manuals, and the host CPU must give them too.
namespace podlift::testing {
namespace {

struct Situation {
    const char* name;
    const char* code;
    const char* eax;
};

#define SCRATCH "mov esi, 0x4f0100 | "
#define CARRY_AND_OVERFLOW " | setc al | seto ah | movzx eax, ax"
#define CONTROL(word) SCRATCH "mov word [esi + 32], " word " | fldcw [esi + 32] | "

constexpr Situation situations[] = {
    {"zero_count_keeps_flags", "mov cl, 32 | mov edx, -1 | cmp eax, eax | shl edx, cl | setz al | movzx eax, al",
     "0x1"},
    {"zero_count_shrd", "mov eax, 0x1234 | or edx, -1 | xor ecx, ecx | stc | shrd eax, edx, cl | adc eax, 0", "0x1235"},
    {"narrow_ror", "mov eax, 1 | ror al, 2", "0x40"},
    {"narrow_sar", "mov eax, 0x80 | sar al, 1", "0xc0"},
    {"rcl_modulo_9", "mov eax, 0x81 | clc | rcl al, 10", "0x2"},
    {"rcr_modulo_17", "mov eax, 0x8001 | stc | rcr ax, 18", "0xc000"},
    {"multiply_overflows", "mov eax, 0x10000 | imul eax, eax" CARRY_AND_OVERFLOW, "0x101"},
    {"sbb_wraps", "mov eax, 5 | or ebx, -1 | stc | sbb eax, ebx | rcl eax, 1", "0xb"},
    {"adc_wraps", "mov eax, 5 | or ebx, -1 | stc | adc eax, ebx | rcl eax, 1", "0xb"},
    {"flags_live_on", "mov eax, 3 | neg eax | mov ecx, edx | sbb eax, eax", "0xffffffff"},
    {"flags_cross_a_call", "xor eax, eax | stc | call .callee | adc eax, 0 | ret | .callee: adc eax, 0 | stc", "0x2"},
    {"de_e1", SCRATCH "fld1 | fldz | db 0xde, 0xe1 | fistp dword [esi] | lodsd", "0xffffffff"},
    {"de_e9", SCRATCH "fld1 | fldz | db 0xde, 0xe9 | fistp dword [esi] | lodsd", "0x1"},
    {"fdivr_memory",
     SCRATCH
     "mov dword [esi], __?float32?__(8.0) | fld1 | fadd st0, st0 | fdivr dword [esi] | fistp dword [esi] | lodsd",
     "0x4"},
    {"deep_fmulp",
     SCRATCH "mov dword [esi], 7 | fild dword [esi] | times 4 fld1 | fild dword [esi] | fmulp st5 | fcompp | fcompp | "
             "fistp dword [esi] | lodsd",
     "0x31"},
    {"fistp_word_overflows", SCRATCH "mov dword [esi], 32769 | fild dword [esi] | fistp word [esi] | lodsd", "0x8000"},
    {"chop", CONTROL("0xe7f") "mov dword [esi], __?float32?__(255.5) | fld dword [esi] | fistp dword [esi] | lodsd",
     "0xff"},
    {"loads_do_not_round",
     CONTROL("0x07f") "mov dword [esi], 0x12345679 | mov dword [esi + 4], 0x3ff00000 | fld qword [esi] | fstp qword "
                      "[esi] | lodsd",
     "0x12345679"},
    {"a_third_in_24_bits", CONTROL("0x07f") "mov dword [esi], 3 | fld1 | fidiv dword [esi] | fstp qword [esi] | lodsd",
     "0x60000000"},
    {"copy_through_the_fpu",
     SCRATCH "mov dword [esi], 1 | mov dword [esi + 4], 0x40000000 | fild qword [esi] | fistp qword [esi + 8] | mov "
             "eax, [esi + 8] | add eax, [esi + 12]",
     "0x40000001"},
    {"fprem_quotient_bits",
     SCRATCH "mov dword [esi], 0x70002 | fild word [esi] | fild word [esi + 2] | fprem | fnstsw ax | and eax, 0x4700",
     "0x4200"},
    {"fprem_partial",
     SCRATCH "mov dword [esi], __?float32?__(1e30) | fldpi | fld dword [esi] | fprem | fnstsw ax | and eax, 0x400",
     "0x400"},
    {"status_crosses_a_call", "fldz | fchs | fxam | call .callee | fnstsw ax | and eax, 0x4700 | .callee:", "0x4200"},
    {"nan_is_below",
     SCRATCH "mov dword [esi], 0x7fc00000 | fld1 | fcomp dword [esi] | fnstsw ax | sahf | mov eax, 1 | jb .out | dec "
             "eax | .out:",
     "0x1"},
    {"mmx_sets_the_exponent",
     SCRATCH
     "fld1 | movd mm0, eax | fnsave [esi] | mov ax, [esi + 4] | and eax, 0x3800 | shl eax, 16 | mov ax, [esi + 36]",
     "0xffff"},
    {"overlapping_movsd",
     SCRATCH "mov dword [esi], 0x04030201 | mov dword [esi + 4], 0x08070605 | lea edi, [esi + 1] | mov ecx, 2 | rep "
             "movsd | mov eax, [0x4f0104]",
     "0x7060404"},
    {"overlapping_movsd_down",
     SCRATCH "mov dword [esi], 0x04030201 | mov dword [esi - 4], 0x08070605 | lea edi, [esi + 1] | mov ecx, 2 | std | "
             "rep movsd | cld | mov eax, [0x4f0100]",
     "0x3020108"},
    {"repne_movsd",
     SCRATCH
     "mov dword [esi + 8], 7 | lea edi, [esi + 16] | mov ecx, 3 | xor eax, eax | db 0xf2, 0xa5 | mov eax, [edi - 4]",
     "0x7"},
    {"branch_into_another", "mov eax, 3 | test eax, eax | jnz runs_into_the_next.tail | xor eax, eax", "0x4"},
    {"runs_into_the_next",
     "mov eax, 7 | jmp .on | .tail: inc eax | ret | .on: times 0x100 - 9 inc eax | %define NO_RET", "0x1"},
    {"after_it", "and eax, 0 | inc eax", "0x1"},
    {"call_through_the_stack", "push .callee | push eax | call [esp + 4] | add esp, 8 | ret | .callee: mov eax, 9",
     "0x9"},
    {"table_after_a_dead_call",
     "mov eax, 1 | cmp eax, 1 | ja .bad | jmp [.table + eax * 4] | .bad: call .fail | .table: dd .bad, .good | .fail: "
     "ud2 | .good: inc eax",
     "0x2"},
    {"popad_ignores_esp", "mov ebx, esp | pushad | mov dword [esp + 12], 0 | popad | sub ebx, esp | xchg eax, ebx",
     "0x0"},
    {"pop_uses_the_new_esp", "push 1 | push 2 | pop dword [esp] | pop eax", "0x2"},
    {"enter_nested",
     "push 0x77 | lea ebp, [esp + 4] | enter 8, 2 | mov eax, ebp | sub eax, esp | add eax, [ebp - 4] | leave | pop ecx",
     "0x87"},
    {"bit_below", SCRATCH "mov dword [esi - 4], 0x80000000 | or eax, -1 | bt [esi], eax | sbb eax, eax", "0xffffffff"},
    {"bit_beyond", SCRATCH "mov dword [esi + 4], 8 | mov eax, 35 | bt [esi], eax | sbb eax, eax", "0xffffffff"},
    {"xlat_is_unsigned", "mov ebx, 0x4f0100 | mov byte [ebx + 0x80], 0x5a | mov eax, 0x80 | xlatb", "0x5a"},
    {"bss_is_zero", "mov eax, [0x4f0000] | or eax, [0x73fffc]", "0x0"},
};

TEST(KnownTraps, EveryEngineGivesTheManualsAnswer) {
    const Workspace here;
    std::vector<GuestRoutine> routines;
    for (const Situation& situation : situations) {
        routines.push_back({situation.name,
                            std::string(situation.code) + " | %ifndef NO_RET | ret | %endif | %undef NO_RET", "",
                            "coverage = 0"});
    }
    write_guest(here, routines);
    const Ran fuzzed = here.podlift({"fuzz", "guest.exe", "--oracle", "native", "--cases", "10"});
    EXPECT_EQ(fuzzed.status, 0) << fuzzed.output;
    for (const char* engine : {"native", "lifted", "unicorn"}) {
        const Ran ran = here.podlift({"run", "guest.exe", "--engine", engine});
        for (const Situation& situation : situations) {
            EXPECT_EQ(ran.routine(situation.name)["outcome"], "returned") << situation.name << " on " << engine;
            EXPECT_EQ(ran.routine(situation.name)["registers"]["eax"], situation.eax)
                << situation.name << " on " << engine;
        }
    }
}

} // namespace
} // namespace podlift::testing
