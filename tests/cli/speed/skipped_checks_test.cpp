#include <fmt/format.h>
#include <gtest/gtest.h>

#include "tests/support/assemble.hpp"
#include "tests/support/podlift.hpp"

// The optimised port leaves out the checks on memory that it can prove. These accesses lie on both sides of each proof.
namespace podlift::testing {
namespace {

constexpr unsigned stack_bottom = 0x20040000, stack_top = stack_bottom + 0x100000;

struct Access {
    const char* instruction;
    unsigned esp = stack_top - 0x2000; // the cases go from 16 below it to 15 above
};

TEST(SkippedChecks, FaultWhereTheOracleDoes) {
    const Access accesses[] = {
        {"mov [esp - 2048], ecx", stack_bottom + 2048},
        {"mov [esp - 2056], ecx", stack_bottom + 2056},
        {"mov cl, [esp - 100]", stack_bottom + 100},
        {"mov ecx, [esp + 256]", stack_top - 260},
        {"mov [esp + 400], cx", stack_top - 400},
        {"mov [esp + 20], ecx", stack_top - 24},
        {"mov ecx, [0x73fffc]"},
        {"mov ecx, [0x73fffd]"},
        {"mov [0x73fffe], cx"},
        {"mov [0x73ffff], cx"},
        {"mov ecx, [0x3fffff]"},
        {"mov [0x400000], ecx"},
    };
    std::string code, manifest;
    for (unsigned i = 0; i < std::size(accesses); ++i) {
        const unsigned address = 0x401000 + 0x20 * i;
        code += fmt::format("at_address {:#x}\n{}\nret\n", address, accesses[i].instruction);
        manifest += fmt::format(
            "[routine.r{0}]\naddress = {1:#x}\nfaults = [{1:#x}]\ncoverage = 0\ncases = 32\n"
            "inputs = 'reg.esp = {2:#x} + case - 16'\n",
            i, address, accesses[i].esp);
    }
    const Workspace here;
    assemble_pe(here / "a.exe", code);
    here.write("routines.toml", manifest);

    const Ran ran = here.podlift({"fuzz", "a.exe"});
    for (unsigned i = 0; i < std::size(accesses); ++i) {
        EXPECT_EQ(ran.verdict(fmt::format("r{}", i)), "match") << accesses[i].instruction << '\n' << ran.output;
    }
    for (const char* name : {"r0", "r1", "r2", "r3", "r4", "r5"}) {
        EXPECT_GT(ran.routine(name).at("returned"), 0) << name;
        EXPECT_LT(ran.routine(name).at("returned"), 32) << name;
    }
}

TEST(SkippedChecks, StillStopAStoreIntoLiftedCodeAtAConstantAddress) {
    const Workspace here;
    assemble_pe(here / "a.exe", "mov eax, 0x480000\njmp far_away\nat_address 0x480000\nfar_away: mov [eax], cl\nret");
    here.write("routines.toml", "[routine.patch]\naddress = 0x401000\ninputs = ''\n");
    const Ran ran = here.podlift({"run", "a.exe", "--engine", "lifted"});
    EXPECT_EQ(ran.routine("patch").at("outcome"), "trap") << ran.output;
}

} // namespace
} // namespace podlift::testing
