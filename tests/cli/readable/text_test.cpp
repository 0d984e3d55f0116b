#include <gmock/gmock.h>

#include <sstream>

#include "support/files.hpp"
#include "tests/support/guest.hpp"

namespace podlift::testing {
namespace {

using ::testing::AllOf;
using ::testing::ContainsRegex;
using ::testing::HasSubstr;
using ::testing::Not;

class Readable : public ::testing::Test {
protected:
    std::string lifted(const std::string& code, const std::string& inputs = "") const {
        write_guest(here, {{"f", code, inputs}});
        const Ran ran = here.podlift({"lift", "guest.exe", "-o", "port"});
        EXPECT_EQ(ran.status, 0) << ran.output;
        return here.read("port/routines/f.cpp");
    }

    Workspace here;
};

TEST_F(Readable, DeadFlagsLeavePlainOperatorsAndCarriesStay) {
    EXPECT_THAT(lifted("add edi, 4 | shr edx, 4 | xor ecx, ecx | add eax, ebx | adc edx, ecx | ret"),
                AllOf(HasSubstr("edi += 4;"), HasSubstr("edx >>= 4;"), HasSubstr("ecx = 0;"),
                      HasSubstr("eax = add(flags, eax, ebx);"), HasSubstr("edx = adc(flags, edx, ecx);")));
}

TEST_F(Readable, BranchesBecomeLoopsAndConditions) {
    EXPECT_THAT(lifted(".next: cmp eax, ebx | jge .other | inc eax | jmp .both | .other: inc ebx | .both: dec ecx | "
                       "jnz .next | add eax, ebx | ret"),
                AllOf(HasSubstr("do {"), HasSubstr("if (i32(eax) < i32(ebx)) {"), HasSubstr("} else {"),
                      HasSubstr("ecx != 0);"), Not(HasSubstr("goto"))));
}

TEST_F(Readable, TheX87sValuesKeepTheirNamesThroughAnExchange) {
    EXPECT_THAT(lifted("fld dword [esi] | fld dword [edi] | fxch | fsubp st1, st0 | ret"),
                AllOf(ContainsRegex(R"(fxch st1 +\[a b\])"), ContainsRegex(R"(b -= a +\[b\])")));
}

TEST_F(Readable, ARoutineSaysWhatItTakesAndClobbers) {
    EXPECT_THAT(lifted("push ebx | mov ebx, [esp+8] | lea ecx, [ebx+esi] | mov eax, ecx | pop ebx | ret"),
                AllOf(HasSubstr("// Takes:    esi, stack0\n"), HasSubstr("// Returns:  eax\n"),
                      HasSubstr("// Clobbers: ecx\n")));
}

TEST_F(Readable, ARegisterIsTakenIfItsUpperHalfMakesAnAddress) {
    EXPECT_THAT(lifted("mov dl, cl | mov dh, ch | movzx eax, byte [edx] | ret"), HasSubstr("// Takes:    cx, edx\n"));
}

TEST_F(Readable, AnEditThatReadsADroppedFlagIsNoMatch) {
    // In these cases the first sum is zero just when the second is, so its ZF gives the right branch by luck.
    lifted("add ebx, ebx | add eax, 1 | jz .done | inc ecx | .done: cmp eax, ecx | ret",
           "reg.eax, reg.ebx, reg.ecx = one(-1, 5), 0, word() if reg.eax == 5 then reg.ebx = 1 end");
    here.edit("port/routines/f.cpp", "ebx += ebx;", "ebx = add(flags, ebx, ebx);");
    here.edit("port/routines/f.cpp", "if (eax != 0)", "if (!flags.zf)");
    const Ran ran = here.podlift({"fuzz", "guest.exe", "--port", "port"});
    EXPECT_EQ(ran.verdict("f"), "inconclusive") << ran.output;
    EXPECT_THAT(ran.output, AllOf(HasSubstr("an edit reads flags"), HasSubstr("eax += 1;")));
}

void expect_few_gotos_and_few_flags(const Words& lift) {
    const Workspace here;
    ASSERT_EQ(here.podlift(lift).status, 0);
    int statements = 0, jumps = 0, gotos = 0, with_flags = 0;
    for (const auto& file : std::filesystem::directory_iterator(here / "port/routines")) {
        std::istringstream lines(read_file(file.path()));
        for (std::string line; std::getline(lines, line);) {
            const std::string code = line.substr(0, line.find("//"));
            statements += code.find("at(0x") != code.npos ? 1 : 0;
            jumps += line.find("// j") != line.npos ? 1 : 0;
            gotos += code.find("goto ") != code.npos ? 1 : 0;
            with_flags += code.find("flags") != code.npos ? 1 : 0;
        }
    }
    ASSERT_GT(jumps, 500);
    EXPECT_LE(gotos * 2, jumps);
    EXPECT_LE(with_flags * 100, statements * 15);
}

TEST_F(Readable, WrittenAndCompiledCodeHaveFewGotosAndFewFlags) {
    expect_few_gotos_and_few_flags({"lift", build_dir() / "standin/WINPOD.EXE", "-o", "port"});
    expect_few_gotos_and_few_flags({"lift", zlib_dll, "--symbol", "inflate", "-o", "port"});
}

} // namespace
} // namespace podlift::testing
