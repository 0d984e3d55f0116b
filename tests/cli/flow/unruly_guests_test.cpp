#include <gmock/gmock.h>

#include "tests/support/guest.hpp"

namespace podlift::testing {
namespace {

struct Unruly {
    GuestRoutine routine;
    const char* outcome;
    const char* reason;
};

const std::vector<Unruly> guests{
    {{"linux_exit", "mov eax, 1 | int 0x80 | ret"}, "trap", "system call"},
    {{"fast_call", "sysenter | ret"}, "trap", "system call"},
    {{"long_mode", "jmp 0x33:.on | .on: ret"}, "trap", "segment load"},
    {{"long_return", "push 0x33 | push .on | retf | .on: ret"}, "trap", "segment load"},
    {{"loads_fs", "mov eax, ds | mov fs, eax | ret"}, "trap", "segment load"},
    {{"null_stack", "xor esp, esp | push eax | ret"}, "fault", "memory access"},
    {{"junk_return", "mov dword [esp], 0x1234 | ret"}, "fault", "memory access"},
    {{"null_call", "xor eax, eax | call eax | ret"}, "fault", "memory access"},
    {{"runs_its_stack", "push 0xc3 | jmp esp"}, "fault", "memory access"},
    {{"overflows", "call overflows | ret", "", "cases = 2"}, "fault", "memory access"},
    {{"wraps", "mov eax, [0xfffffffe] | ret"}, "fault", "memory access"},
    {{"half_a_store", "mov dword [esi + 2], -1 | ret", "reg.esi = buffer(4)"}, "fault", "memory access"},
    {{"string_runs_out", "mov ecx, 99 | rep stosd | ret", "reg.edi = buffer(10, 2)"}, "fault", "memory access"},
    {{"halts", "hlt"}, "fault", "general protection"},
    {{"reads_port", "in al, dx | ret"}, "fault", "general protection"},
    {{"breaks", "nop | int3"}, "fault", "breakpoint"},
    {{"undefined", "ud2"}, "fault", "invalid opcode"},
    {{"most_negative", "mov edx, 0x80000000 | xor eax, eax | or ecx, -1 | idiv ecx | ret"}, "fault", "divide error"},
    {{"most_negative_word", "mov dx, 0x8000 | xor ax, ax | or ecx, -1 | idiv cx | ret"}, "fault", "divide error"},
    {{"sets_trap_flag", "push 0x302 | popfd | ret"}, "trap", "trap flag"},
    {{"reads_tables", "sgdt [esp - 8] | ret"}, "trap", "system state"},
    {{"unmasks", "push 0x37b | fldcw [esp] | fld1 | fldz | fdivp | fwait | pop eax | ret"},
     "trap",
     "unmasked x87 exception"},
    {{"leaves_flags_set", "push 0x40602 | popfd | ret"}, "returned", "returned"},
    {{"endless", ".again: inc eax | jmp .again", "", "budget = 10000"}, "budget", "step budget"},
};

class UnrulyGuests : public ::testing::Test {
protected:
    UnrulyGuests() {
        std::vector<GuestRoutine> routines(guests.size());
        std::ranges::transform(guests, routines.begin(), &Unruly::routine);
        write_guest(here, routines);
    }

    Workspace here;
};

TEST_F(UnrulyGuests, EachHasANamedOutcomeOnEveryEngine) {
    for (const char* engine : {"lifted", "unicorn", "native"}) {
        const Ran ran = here.podlift({"run", "guest.exe", "--engine", engine});
        EXPECT_EQ(ran.status, 0) << ran.output;
        for (const Unruly& guest : guests) {
            EXPECT_EQ(ran.routine(guest.routine.name)["outcome"], guest.outcome)
                << guest.routine.name << " on " << engine;
            EXPECT_EQ(ran.routine(guest.routine.name)["reason"], guest.reason)
                << guest.routine.name << " on " << engine;
        }
    }
}

TEST_F(UnrulyGuests, ThePortAgreesAndTheRunGoesOn) {
    for (const char* oracle : {"unicorn", "native"}) {
        const Ran ran = here.podlift({"fuzz", "guest.exe", "--oracle", oracle, "--cases", "6", "--no-fallback"});
        for (const Unruly& guest : guests) {
            const auto& routine = ran.routine(guest.routine.name);
            if (guest.routine.name == std::string("runs_its_stack")) {
                EXPECT_THAT(routine["reasons"].at(0), ::testing::HasSubstr("generated code"));
                continue;
            }
            EXPECT_EQ(routine["verdict"], guest.outcome == std::string("returned") ? "match" : "inconclusive")
                << guest.routine.name << ran.output;
            EXPECT_EQ(routine["cases"], 6) << guest.routine.name;
        }
    }
}

} // namespace
} // namespace podlift::testing
