#include <gmock/gmock.h>

#include "tests/support/assemble.hpp"
#include "tests/support/podlift.hpp"

// A routine of over 4,000 instructions is written in parts.
namespace podlift::testing {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

// The entry is in the last part. A carry and two x87 values cross every cut, as do a loop and a jump table.
constexpr auto crossing = R"(
low:    times 1200 lea ebx, [ebx+eax]
        adc ebx, eax
        fmul st0, st1
second: times 1200 lea ebx, [ebx+eax]
        adc ebx, eax
third:  times 1200 lea ebx, [ebx+eax]
        adc ebx, eax
        fdiv st0, st1
fourth: times 1600 lea ebx, [ebx+eax]
        adc ebx, eax
        sar ebx, 1
        dec ecx
        jnz again
        mov eax, ebx
        xor edx, edx
        div edi
        ret
at_address 0x405000
        mov dword [0x4f0000], 3
        fild dword [0x4f0000]
        fldpi
again:  mov edx, ebx
        and edx, 3
        jmp [table + edx * 4]
table:  dd low, second, third, fourth
)";

class LongRoutine : public ::testing::Test {
protected:
    std::string lift(const std::string& code, const std::string& keys) const {
        assemble_pe(here / "a.exe", code);
        here.write("routines.toml", "[routine.whole]\n" + keys);
        const Ran ran = here.podlift({"lift", "a.exe", "-o", "port"});
        EXPECT_EQ(ran.status, 0) << ran.output;
        return here.read("port/routines/whole.cpp");
    }

    Ran fuzz(const std::string& oracle) const {
        return here.podlift({"fuzz", "a.exe", "--port", "port", "--cases", "200", "--oracle", oracle});
    }

    Workspace here;
};

TEST_F(LongRoutine, MatchesAcrossItsPartsAndIsBisected) {
    const std::string text = lift(crossing,
                                  "address = 0x405000\nfaults = [0x404d01]\n"
                                  "inputs = 'reg.ecx = rand(1, 4); reg.edi = rand(0, 9)'\n");
    EXPECT_THAT(text, HasSubstr("cpu.go_on(whole_part3, "));
    EXPECT_THAT(text, HasSubstr("_with, 2, 0, 0x27f)"));
    for (const char* oracle : {"unicorn", "native"}) {
        const Ran ran = fuzz(oracle);
        EXPECT_EQ(ran.verdict("whole"), "match") << ran.output;
        EXPECT_LT(ran.routine("whole").at("returned"), 200);
    }
    here.edit("port/routines/whole.cpp", "sar(flags", "shr(flags");
    EXPECT_EQ(fuzz("unicorn").routine("whole").at("mismatch").at("address"), "0x404cfc");
}

TEST_F(LongRoutine, KeepsTheFastX87ModelWhereJumpsComeAtTwoHeights) {
    const std::string text = lift(R"(test al, 1
            jz empty
            fldpi
            times 4100 inc ebx
            fsqrt
            fstp qword [0x4f0000]
     empty: ret)",
                                  "address = 0x401000\ninputs = ''\n");
    EXPECT_THAT(text, Not(HasSubstr("PODLIFT_LOCALS(machine)")));
    const Ran ran = fuzz("native");
    EXPECT_EQ(ran.verdict("whole"), "match") << ran.output;
}

TEST_F(LongRoutine, IsCutBetweenItsLoops) {
    const std::string text = lift(
        "%rep 9\n%push\n%$again: times 1200 inc ebx\ndec ecx\njnz %$again\n%pop\n%endrep\nret", "address = 0x401000\n");
    EXPECT_THAT(text, HasSubstr("cpu.go_on(whole_part4, "));
    EXPECT_THAT(text, Not(HasSubstr(") return cpu.go_on(")));
}

} // namespace
} // namespace podlift::testing
