#include <gmock/gmock.h>

#include <string>

#include "tests/support/assemble.hpp"
#include "tests/support/podlift.hpp"

namespace podlift::testing {
namespace {

// A body that is long enough to be recognised, and that leaves the flags to `ending`.
std::string routine(const std::string& operation, const std::string& ending) {
    std::string code;
    for (int i = 0; i < 12; ++i) code += operation + " eax, " + std::to_string(3 + i) + "\n";
    return code + ending + "\nret\n";
}

TEST(CompareBuilds, TellsDefinedFlagsApartAndNoOthers) {
    const Workspace here;
    const auto build = [&](const char* file, const char* carry, const char* before_product, const char* data) {
        assemble_pe(here / file,
                    routine("xor", carry) + "at_address 0x401100\n" +
                        routine("or", std::string(before_product) + "\nimul eax, eax, 3") + "at_address 0x401200\n" +
                        routine("adc", "mov ecx, [table]\nlea edx, [table]\nadd edx, 4"),
                    data);
    };
    build("old.exe", "stc", "cmp eax, eax", "table: dd 1, 2, 3");
    build("new.exe", "clc", "cmp eax, ecx", "dd 0, 0\ntable: dd 1, 2, 3");
    here.write(
        "routines.toml",
        "[binary]\ncases = 20\n[routine.carry]\naddress = 0x401000\ninputs = ''\n"
        "[routine.undefined]\naddress = 0x401100\ninputs = ''\n[routine.moved]\naddress = 0x401200\ninputs = ''\n");
    const Ran ran = here.podlift({"match", "old.exe", "new.exe", "-o", "new.toml", "--compare"});
    const auto verdict = [&](const char* name) { return ran.routine(name).at("behaviour").at("verdict"); };
    EXPECT_EQ(verdict("carry"), "differs") << ran.output;
    EXPECT_THAT(ran.output, ::testing::HasSubstr("CF"));
    EXPECT_EQ(verdict("undefined"), "same") << ran.output;
    EXPECT_EQ(verdict("moved"), "same") << ran.output;
}

} // namespace
} // namespace podlift::testing
