// The short cuts of long cases and long campaigns must change no result.
#include <fmt/format.h>
#include <gmock/gmock.h>

#include "tests/support/assemble.hpp"
#include "tests/support/podlift.hpp"

namespace podlift::testing {
namespace {

class LongRun : public ::testing::Test {
protected:
    // The port is lifted with `sar` for each {}, and tested against a binary that has `shift` there.
    nlohmann::json fuzz(const std::string& code, const std::string& shift, const std::string& entry,
                        const Words& options = {}) const {
        here.write("routines.toml", "[routine.it]\naddress = 0x401000\n" + entry);
        assemble_pe(here / "it.exe", fmt::format(fmt::runtime(code), "sar"));
        EXPECT_EQ(here.podlift({"lift", "it.exe", "-o", "port"}).status, 0);
        assemble_pe(here / "it.exe", fmt::format(fmt::runtime(code), shift));
        Words command{"fuzz", "it.exe", "--port", "port"};
        command.insert(command.end(), options.begin(), options.end());
        return here.podlift(command).routine("it");
    }

    const std::string one_case = "cases = 1\ninputs = ''";
    Workspace here;
};

TEST_F(LongRun, ADifferenceLateInALoopKeepsItsCounts) {
    const auto mismatch = fuzz(
        "mov ecx, 100000\n xor eax, eax\n again: lea edx, [ecx - 2]\n {0} edx, 1\n"
        "add eax, edx\n loop again\n ret",
        "shr", one_case)["mismatch"];
    EXPECT_EQ(mismatch.at("address"), "0x40100a");
    EXPECT_EQ(mismatch.at("execution"), 100000);
    EXPECT_EQ(mismatch.at("step"), 2 + 4 * 99999 + 2);
}

TEST_F(LongRun, AnEarlyDifferenceThatSleepsInMemoryIsBlamed) {
    const auto mismatch = fuzz(
        "mov dword [0x4f0000], -2\n {0} dword [0x4f0000], 1\n mov ecx, 100000\n"
        "again: test ecx, ecx\n loop again\n or eax, -1\n {0} eax, 1\n ret",
        "shr", one_case)["mismatch"];
    EXPECT_EQ(mismatch.at("step"), 2);
}

TEST_F(LongRun, AnEarlyDifferenceThatDiesIsPassedOver) {
    const auto mismatch = fuzz(
        "or eax, -1\n {0} eax, 1\n mov ecx, 50000\n one: loop one\n or eax, -1\n"
        "mov ecx, 50000\n two: loop two\n {0} eax, 1\n ret",
        "shr", one_case)["mismatch"];
    EXPECT_EQ(mismatch.at("step"), 3 + 50000 + 2 + 50000 + 1);
}

TEST_F(LongRun, AnEarlyDifferenceThatOnlyAStubSeesIsBlamed) {
    const auto mismatch = fuzz(
        "or eax, -1\n {0} eax, 1\n call 0x401080\n xor eax, eax\n mov ecx, 100000\n again: loop again\n ret\n"
        "at_address 0x401080\n ret",
        "shr", one_case + "\nstubs = ['note']\n[routine.note]\naddress = 0x401080\nlift_only = 'a stub'\n")["mismatch"];
    EXPECT_EQ(mismatch.at("step"), 2);
}

class LongNativeRun : public LongRun {
protected:
    const Words native{"--oracle", "native", "--jobs", "1", "--cases", "3000"};
};

TEST_F(LongNativeRun, FindsALateMismatch) {
    const auto routine = fuzz("{0} eax, 1\n ret", "shr", "inputs = 'reg.eax = case == 2500 and -2 or case'", native);
    EXPECT_EQ(routine["mismatch"]["index"], 2500);
    EXPECT_EQ(routine["mismatch"]["address"], "0x401000");
}

TEST_F(LongNativeRun, CountsALateCaseThatPassesTheBudget) {
    const auto routine = fuzz("again: loop again\n ret", "",
                              "budget = 500000\ninputs = 'reg.ecx = case == 2500 and 500001 or 2'", native);
    EXPECT_EQ(routine["exhausted"], 1);
    EXPECT_EQ(routine["returned"], 2999);
}

TEST_F(LongNativeRun, FindsALateDependenceOnAnUndefinedFlag) {
    const std::string end = "seto dl\n add eax, 1\n ret\n";
    for (const std::string& code :
         {"shl eax, cl\n" + end, "call shift\n" + end + "shift: shl eax, cl\n ret",
          "shl eax, cl\n call read\n ret\n read:" + end, "shl eax, 2\n cmc\n loop one\n test eax, eax\n one:" + end}) {
        const auto routine = fuzz(code, "", "search = false\ninputs = 'reg.ecx = case == 2500 and 5 or 1'", native);
        EXPECT_THAT(routine["reasons"].dump(), ::testing::HasSubstr("reads an undefined flag")) << code;
    }
}

TEST_F(LongNativeRun, CoversAnInstructionThatIsFirstReachedLate) {
    const auto routine =
        fuzz("jecxz done\n inc eax\n done: ret", "", "search = false\ninputs = 'reg.ecx = case // 2500'", native);
    EXPECT_EQ(routine["covered"], 3);
}

} // namespace
} // namespace podlift::testing
