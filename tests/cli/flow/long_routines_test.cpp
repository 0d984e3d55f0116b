#include <gmock/gmock.h>

#include "tests/support/assemble.hpp"
#include "tests/support/podlift.hpp"

// A routine of over 1,000 instructions with x87 code, or 4,000 without, is written in parts.
namespace podlift::testing {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

// The entry is in the last part. A carry and two x87 values cross every cut, as do a loop and a jump table.
constexpr auto crossing = R"(
low:    times 300 adc ebx, eax
        fmul st0, st1
second: times 300 adc ebx, eax
third:  times 300 adc ebx, eax
        fdiv st0, st1
fourth: times 400 adc ebx, eax
        sar ebx, 1
        dec ecx
        jnz again
        mov eax, ebx
        xor edx, edx
        div edi
        ret
at_address 0x402000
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
                                  "address = 0x402000\nfaults = [0x401a35]\n"
                                  "inputs = 'reg.ecx = rand(1, 4); reg.edi = rand(0, 9)'\n");
    EXPECT_THAT(text, HasSubstr("cpu.go_on(whole_part3, "));
    EXPECT_THAT(text, HasSubstr("_with, 2, 0, 0x27f)"));
    for (const char* oracle : {"unicorn", "native"}) {
        const Ran ran = fuzz(oracle);
        EXPECT_EQ(ran.verdict("whole"), "match") << ran.output;
        EXPECT_LT(ran.routine("whole").at("returned"), 200);
    }
    here.edit("port/routines/whole.cpp", "i32(ebx) >> 1", "ebx >> 1");
    EXPECT_EQ(fuzz("unicorn").routine("whole").at("mismatch").at("address"), "0x401a2c");
}

TEST_F(LongRoutine, KeepsTheFastX87ModelWhereJumpsComeAtTwoHeights) {
    const std::string text = lift(R"(test al, 1
            jz empty
            fldpi
            times 1100 inc ebx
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
