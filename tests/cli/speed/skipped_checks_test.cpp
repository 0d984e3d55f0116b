#include <fmt/format.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "tests/support/assemble.hpp"
#include "tests/support/guest.hpp"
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

// The accesses slide over both ends of two pages. Their shared address may be unmapped while they are not.
TEST(SkippedChecks, AccessesThatShareALookUpFaultWhereTheOracleDoes) {
    const std::string inputs = "map(0x30000000, 0x2000) reg.esi = 0x30000000 - 40 + case % 48 + case // 48 * 0x2000";
    const std::string keys = "cases = 96\ncoverage = 0\n";
    const Workspace here;
    write_guest(here, {{"reads",
                        "mov al, [esi+20] | add eax, [esi+9] | add esi, 4 | add ax, [esi+20] | fild qword [esi+22] | "
                        "fistp dword [esp-4] | add al, [esi+30] | add eax, [esi+1] | ret",
                        inputs, keys},
                       {"writes",
                        "mov [esi+20], al | mov [esi+9], eax | dec esi | mov [esi+25], cx | mov [esi+27], edx | "
                        "mov [esi+32], bl | mov [esi+6], ebx | ret",
                        inputs, keys}});
    ASSERT_EQ(here.podlift({"lift", "guest.exe", "-o", "port"}).status, 0);
    EXPECT_THAT(here.read("port/routines/reads.cpp"), ::testing::HasSubstr("mem.will_read(esi);"));
    EXPECT_THAT(here.read("port/routines/writes.cpp"), ::testing::HasSubstr("mem.will_write(esi);"));
    const Ran ran = here.podlift({"fuzz", "guest.exe", "--no-search", "--no-fallback"});
    for (const char* name : {"reads", "writes"}) {
        EXPECT_THAT(ran.verdict(name), ::testing::AnyOf("match", "inconclusive")) << ran.output;
        EXPECT_EQ(ran.routine(name).at("cases"), 96) << name;
        EXPECT_EQ(ran.routine(name).at("returned"), std::string(name) == "reads" ? 13 + 6 : 13 + 9) << name;
    }
}

// The image ends at 0x740000.
TEST(SkippedChecks, ATableThatAByteIndexesIsCheckedIfItLeavesTheImage) {
    const Workspace here;
    write_guest(here, {{"f", "movzx eax, cl | mov eax, [0x740000 - 255 * 4 + eax * 4] | ret", "reg.ecx = case",
                        "cases = 256"}});
    const Ran ran = here.podlift({"fuzz", "guest.exe", "--no-search", "--no-fallback"});
    EXPECT_THAT(ran.verdict("f"), ::testing::AnyOf("match", "inconclusive")) << ran.output;
    EXPECT_EQ(ran.routine("f").at("returned"), 255);
}

TEST(SkippedChecks, AStackBesideLiftedCodeMayBeWrittenUpToThatCode) {
    const Workspace here;
    assemble_pe(here / "a.exe", "jmp beside\nat_address 0x480000\nbeside: push eax\npush eax\npop eax\npop eax\nret");
    const auto outcome_with_esp = [&](const std::string& esp) {
        here.write("routines.toml", "[routine.f]\naddress = 0x401000\ninputs = 'reg.esp = " + esp + "'\n");
        return here.podlift({"run", "a.exe", "--engine", "lifted"}).routine("f").at("outcome");
    };
    EXPECT_EQ(outcome_with_esp("0x48000d"), "returned");
    EXPECT_EQ(outcome_with_esp("0x48000c"), "trap");
}

} // namespace
} // namespace podlift::testing
