#include <gmock/gmock.h>

#include "tests/cli/evidence/evidence.hpp"

namespace podlift::testing {
namespace {

using ::testing::HasSubstr;
using ::testing::IsEmpty;

constexpr auto words = "reg.eax, reg.edx, reg.edi = word(), word(), buffer(4)";

struct Dependent {
    GuestRoutine routine;
    std::string instruction;
};

// Intel's manual calls each of these flags and results undefined.
const std::vector<Dependent> dependents{
    {{"sign_of_product", "imul eax, edx | js .a | inc ebx | .a: xor ecx, ecx | ret", words}, "`js "},
    {{"zero_over_div", "cmp ebx, ebx | mov edx, 0 | mov ecx, 7 | div ecx | setz bl | cmp eax, eax | ret", words},
     "`setz bl`"},
    {{"less_after_div", "xor edx, edx | mov ecx, 7 | div ecx | setl bl | cmp eax, eax | ret", words}, "`setl bl`"},
    {{"wide_shift", "shl eax, 16 | seto bl | cmp eax, eax | ret", words}, "`seto bl`"},
    {{"word_shld", "and cl, 31 | shld ax, dx, cl | cmp eax, eax | ret", words}, "`shld ax, dx, cl`"},
    {{"word_shrd", "shrd [edi], dx, 20 | cmp eax, eax | ret", words}, "`shrd "},
    {{"word_bswap", "db 0x66, 0x0f, 0xc8 | ret", words}, "`bswap ax`"},
    {{"pushed", "shr edx, 3 | pushfd | pop eax | ret", words}, "`pushfd`"},
    {{"stored", "shr edx, 3 | pushfd | pop dword [edi] | ret", words}, "`pushfd`"},
    {{"loaded", "shr edx, 3 | lahf | ret", words}, "`lahf`"},
    {{"two_together",
      "imul eax, edx | setz bl | imul eax, edx | setnz cl | and bl, cl | mov cl, 0 | cmp eax, eax | ret", words},
     "`setz bl`"},
    {{"only_a_flag", "imul eax, edx | setz al | test al, al | mov eax, 0 | ret", words}, "`setz al`"},
    {{"after_restoring", "imul eax, edx | pushfd | xor ecx, ecx | popfd | sets bl | cmp eax, eax | ret", words},
     "`sets bl`"},
};

const std::vector<GuestRoutine> independents{
    {"saves", "shr edx, 3 | pushfd | add eax, edx | popfd | ret", words},
    {"saves_in_ah", "shr edx, 3 | lahf | add ebx, edx | sahf | mov eax, 1 | ret", words},
    {"takes_carry", "shr edx, 3 | pushfd | pop eax | and eax, 1 | ret", words},
    {"drops_it", "imul eax, edx | sets bl | mov bl, 0 | cmp eax, eax | ret", words},
    {"short_shld", "and cl, 15 | shld ax, dx, cl | cmp eax, eax | ret", words},
};

TEST(Undefined, OnlyAResultThatDependsOnItIsInconclusive) {
    const Workspace here;
    std::vector<GuestRoutine> routines = independents;
    for (const Dependent& each : dependents) routines.push_back(each.routine);
    write_guest(here, routines);
    for (const char* oracle : {"unicorn", "native"}) {
        const Ran ran = here.podlift({"fuzz", "guest.exe", "--oracle", oracle, "--cases", "40"});
        EXPECT_EQ(ran.status, 3);
        for (const GuestRoutine& each : independents) EXPECT_EQ(ran.verdict(each.name), "match") << each.name << oracle;
        for (const auto& [routine, instruction] : dependents) {
            EXPECT_EQ(ran.verdict(routine.name), "inconclusive") << routine.name << oracle;
            EXPECT_THAT(ran.routine(routine.name).at("reasons").dump(), HasSubstr(instruction)) << oracle;
        }
    }
}

TEST(Undefined, AnAcceptedPlaceIsListedAndHidesNoOtherDifference) {
    const Workspace here;
    write_guest(here,
                {{"accepted", "shr edx, 3 | pushfd | pop eax | lea ebx, [edx + 0x1234] | ret", words},
                 {"other", "shr edx, 3 | pushfd | pop eax | ret", words}},
                "[code]\naccept_undefined = [0x401003]\n");
    for (const char* oracle : {"unicorn", "native"}) {
        const Ran ran = here.podlift({"fuzz", "guest.exe", "--oracle", oracle, "--cases", "40"});
        EXPECT_EQ(ran.verdict("accepted"), "match") << ran.output;
        EXPECT_THAT(assumed(ran.routine("accepted"), "undefined"), HasSubstr("`pushfd` at 0x401003"));
        EXPECT_EQ(ran.verdict("other"), "inconclusive");
        EXPECT_THAT(assumed(ran.routine("other"), "undefined"), IsEmpty());
    }
    here.podlift({"lift", "guest.exe", "-o", "port"});
    here.edit("port/routines/accepted.cpp", "0x1234;", "0x1235;");
    EXPECT_EQ(here.podlift({"fuzz", "guest.exe", "-r", "accepted", "--port", "port"}).verdict("accepted"), "mismatch");
}

TEST(Undefined, AFixtureHoldsNoResultThatDependsOnTheProcessor) {
    const Workspace here;
    write_guest(here, {{"sometimes", "test cl, 1 | jz .out | imul eax, edx | lahf | .out: cmp eax, eax | ret", words},
                       independents[1]});
    const Ran exported = here.podlift({"export", "guest.exe", "--cases", "40", "-o", "fixtures"});
    EXPECT_THAT(exported.routine("sometimes").at("undefined").get<int>(),
                ::testing::AllOf(::testing::Gt(0), ::testing::Lt(40)));
    EXPECT_EQ(exported.routine("saves_in_ah").at("cases"), 40);
    for (const char* engine : {"lifted", "native"})
        EXPECT_EQ(here.podlift({"replay", "guest.exe", "fixtures", "--engine", engine}).status, 0) << engine;
}

} // namespace
} // namespace podlift::testing
