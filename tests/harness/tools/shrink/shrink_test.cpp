#include "harness/tools/shrink/shrink.hpp"

#include <gtest/gtest.h>

#include "harness/compare/oracle.hpp"
#include "harness/subject/case_source.hpp"
#include "support/files.hpp"
#include "tests/support/assemble.hpp"
#include "tests/support/paths.hpp"

namespace podlift::harness {
namespace {

// It walks a buffer, and "fails" when it meets a word with the sign bit set. One turn takes five steps.
constexpr const char* code = R"(
.next:
    cmp dword [esi], 0
    jns .skip
    nop
.skip:
    add esi, 4
    dec ecx
    jnz .next
    ret)";
constexpr Address failing_instruction = 0x401005;

class Shrink : public ::testing::Test {
protected:
    Shrinkage shrink_case(const std::string& inputs, ShrinkLimits limits = {100'000}) {
        podlift::testing::assemble_pe(folder / "guest.exe", code);
        write_file(folder / "routines.toml", "[routine.it]\naddress = 0x401000\ninputs = '''" + inputs + "'''");
        const Subject subject(lifter::read_manifest(folder / "routines.toml"), lifter::load_image(folder / "guest.exe"),
                              {});
        const ListedRoutine& routine = subject.routines().front();
        const Environment environment = subject.environment_for(routine);
        Oracle oracle(OracleKind::unicorn, environment, subject.program());
        const ShrinkJudge judge = [&](const Case& start, u64 step_limit) -> ShrinkTrial {
            ++trials;
            const bool returned = oracle.run(start, step_limit + 1).outcome.returned();
            return {returned && oracle.path().has_reached(failing_instruction), oracle.path().steps};
        };
        failing = CaseSource(subject, routine, {}).make(0);
        const Shrinkage shrinkage = shrink(environment, failing, judge, limits);
        still_fails = judge(failing, 100'000).fails_alike;
        return shrinkage;
    }

    podlift::testing::ScratchDir folder;
    Case failing;
    u64 trials = 0;
    bool still_fails = false;
};

const std::string third_of_many = R"(
reg.esi, reg.ecx = buffer(4000), 1000
for i = 0, 999 do u32[reg.esi + 4 * i] = rand(1, 0x7fffffff) end
u32[reg.esi + 8] = 0x87654321
)";

TEST_F(Shrink, KeepsOnlyTheTurnsAndBytesThatMatter) {
    const auto [before, after] = shrink_case(third_of_many);
    EXPECT_TRUE(still_fails);
    EXPECT_EQ(before.steps, 1000 * 5 + 2);
    EXPECT_EQ(after.steps, 3 * 5 + 2);
    EXPECT_EQ(failing.cpu.ecx, 3);
    EXPECT_EQ(failing.cpu.ebx, 0);
    EXPECT_LE(after.nonzero_bytes, 7); // esi, the count, the sign and the return address
}

TEST_F(Shrink, DropsTheCallsBeforeAndAfter) {
    const auto [before, after] = shrink_case(R"(
local words = buffer(4)
for call = 1, 9 do
  if call > 1 then again() end
  reg.esi, reg.ecx, i32[words] = words, 1, call == 6 and -1 or 1
end)");
    EXPECT_TRUE(still_fails);
    EXPECT_EQ(before.calls, 9);
    EXPECT_EQ(after.calls, 1);
}

TEST_F(Shrink, StopsAtItsCountOfTrials) {
    shrink_case(third_of_many, {.budget = 100'000, .trials = 5});
    EXPECT_TRUE(still_fails);
    EXPECT_EQ(trials, 5 + 3); // one to begin with, one to tidy up, and this test's own
}

TEST_F(Shrink, LeavesACaseThatDoesNotFail) {
    const auto [before, after] = shrink_case("reg.esi, reg.ecx = buffer(4), 1; u32[reg.esi] = 5");
    EXPECT_TRUE(before == after);
}

} // namespace
} // namespace podlift::harness
