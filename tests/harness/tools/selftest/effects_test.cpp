#include "harness/tools/selftest/effects.hpp"

#include <gmock/gmock.h>

#include <functional>
#include <map>

#include "harness/engines/native/native_engine.hpp"
#include "harness/process/pool.hpp"
#include "harness/tools/selftest/form_cases.hpp"
#include "tests/support/podlift.hpp"

namespace podlift::harness::selftest {
namespace {

using ::testing::HasSubstr;

// A line for each form whose effects the host CPU contradicts, after `plant` has changed them.
std::string problems_of(const std::vector<Form>& forms, u64 cases, const std::function<void(Footprint&)>& plant = {}) {
    const Suite suite(forms);
    return in_worker([&] {
        Oracle oracle(OracleKind::native, suite.environment(), suite.program());
        std::string problems;
        for (const FormRoutine& routine : suite.routines()) {
            if (!routine.form.instruction) continue;
            Footprint footprint(suite.environment(), routine.address, routine.form.instruction);
            if (plant) plant(footprint);
            FormCases source(routine, 1);
            std::optional<std::string> problem;
            for (u64 index = 0; index < cases && !problem; ++index)
                problem = check_effects(oracle, footprint, source.make(index));
            if (problem) problems += routine.text() + ": " + *problem + "\n";
        }
        return problems;
    });
}

class Effects : public ::testing::Test {
protected:
    void SetUp() override {
        if (native_engine_obstacle()) GTEST_SKIP() << *native_engine_obstacle();
    }
};

TEST_F(Effects, OfEveryFormAreThoseOfTheHost) {
    EXPECT_EQ(problems_of(all_forms(), podlift::testing::wants_long_tests() ? 200 : 8), "");
}

TEST_F(Effects, APlantedMistakeIsCaught) {
    const Form adc({0x11, 0xd8}), fadd({0xd8, 0xc1}), cmovz({0x0f, 0x44, 0xc3}), store({0x89, 0x03});
    const Form fill({0xf3, 0xab}); // rep stosd
    const auto with = [](const Form& form, const std::function<void(Footprint&)>& plant) {
        return problems_of({form}, 50, plant);
    };
    const auto unread = HasSubstr("not said to read"), unwritten = HasSubstr("not said to write");
    EXPECT_THAT(with(adc, [](Footprint& it) { it.flags.reads = 0; }), unread);
    EXPECT_THAT(with(adc, [](Footprint& it) { it.flags.defines &= ~eflags::af; }), unwritten);
    EXPECT_THAT(with(adc,
                     [](Footprint& it) {
                         it.registers.reads = it.registers.reads.without(lifter::bytes_of(lifter::reg::general(8, 7)));
                     }),
                unread);
    EXPECT_THAT(with(cmovz, [](Footprint& it) { it.registers.overwrites = it.registers.writes; }), unread);
    EXPECT_THAT(with(fadd, [](Footprint& it) { it.x87.reads = 1; }), unread);
    EXPECT_THAT(with(fadd, [](Footprint& it) { it.x87.reads_control = false; }), unread);
    EXPECT_THAT(with(fadd, [](Footprint& it) { it.x87.writes_sticky_flags = false; }), unwritten);
    EXPECT_THAT(with(fill, [](Footprint& it) { it.is_repeated = false; }), unwritten);
    EXPECT_THAT(with(store, [](Footprint& it) { it.registers.reads = lifter::bytes_of(lifter::reg::ebx); }), unread);
}

// A processor gives every flag some value, so only the manual can tell which are undefined. These are from appendix A
// of volume 1 of Intel's, for a count of 1.
TEST(UndefinedFlags, AreThoseOfTheManual) {
    using namespace eflags;
    const std::pair<std::vector<std::string>, u32> rows[] = {
        {{"aaa", "aas"}, of | sf | zf | pf},
        {{"aad", "aam"}, of | af | cf},
        {{"and", "or", "xor", "test", "shl", "shr", "sar", "shld", "shrd"}, af},
        {{"bsf", "bsr"}, arithmetic & ~zf},
        {{"bt", "bts", "btr", "btc"}, of | sf | af | pf},
        {{"daa", "das"}, of},
        {{"div", "idiv"}, arithmetic},
        {{"mul", "imul"}, sf | zf | af | pf}};
    std::map<std::string, u32> undefined;
    for (const auto& [mnemonics, flags] : rows) {
        for (const std::string& mnemonic : mnemonics) undefined[mnemonic] = flags;
    }
    for (const Form& form : all_forms()) {
        if (!form.instruction || form.instruction->flow() == lifter::Flow::stop) continue;
        EXPECT_EQ(lifter::flag_effect(*form.instruction).undefines, undefined[std::string(form.instruction->name())])
            << form.instruction->text();
    }
}

} // namespace
} // namespace podlift::harness::selftest
