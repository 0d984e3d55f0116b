#include <gmock/gmock.h>

#include "support/files.hpp"
#include "tests/support/podlift.hpp"

namespace podlift::testing {
namespace {

using ::testing::Contains;
using ::testing::HasSubstr;

class Example : public ::testing::Test {
protected:
    Example() {
        for (const char* file : {"routines.toml", "span_cloud.c", "span_textured.c"})
            here.write(file, read_file(source_dir() / "examples/hand_port" / file));
    }

    Ran fuzz() const { return here.podlift({"fuzz", standin, "-r", "span_cloud", "--cases", "300"}); }

    // What bisect says of the case that fuzz saves for this slip.
    nlohmann::json slip(const std::string& from, const std::string& to, const std::string& after = "") const {
        here.edit("span_cloud.c", from, to, after);
        const Ran ran = fuzz();
        EXPECT_EQ(ran.status, 1) << ran.output;
        const auto& found = ran.routine("span_cloud").at("mismatch");
        const auto again = here.podlift({"bisect", standin, "--case", found.at("case")}).routine("span_cloud");
        EXPECT_EQ(again.at("mismatch").at("address"), found.at("address"));
        EXPECT_EQ(found.at("chain").at(0).at("address"), found.at("address"));
        return found;
    }

    static Words column(const nlohmann::json& rows, const char* key) {
        Words values;
        for (const auto& row : rows) values.push_back(row.at(key));
        return values;
    }

    // The port is exactly the original with this one fault.
    static void expect_lookalike(const nlohmann::json& mismatch, const char* fault, const char* disassembly) {
        const auto& first = mismatch.at("lookalikes").at(0);
        EXPECT_EQ(mismatch.at("lookalikes").size(), 1) << mismatch.dump(1);
        EXPECT_EQ(first.at("fault"), fault);
        EXPECT_THAT(first.at("disassembly"), ::testing::StartsWith(disassembly));
        EXPECT_EQ(first.at("exact"), true);
    }

    static void expect_in_chain(const nlohmann::json& mismatch) {
        EXPECT_THAT(column(mismatch.at("chain"), "address"), Contains(mismatch.at("lookalikes").at(0).at("address")));
    }

    const std::string standin = build_dir() / "standin/WINPOD.EXE";
    Workspace here;
};

TEST_F(Example, Matches) {
    const Ran ran = fuzz();
    EXPECT_EQ(ran.status, 0) << ran.output;
    EXPECT_THAT(ran.output, HasSubstr("the hand port of span_cloud ran; not compared: the dead stack, eax, "));
}

TEST_F(Example, ACarryLostInTheDoubleStep) {
    const auto mismatch =
        slip("sum(step, step)", "{2 * step.low, 2 * step.middle, 2 * step.high + (step.middle >> 31)}");
    expect_lookalike(mismatch, "carry", "adc ecx, ecx");
    expect_in_chain(mismatch);
}

TEST_F(Example, AForgottenMask) {
    const auto mismatch = slip("guest->ecx & ~lowest_fraction_bit", "guest->ecx");
    expect_lookalike(mismatch, "skipped", "and ecx, ");
    expect_in_chain(mismatch);
}

// Another constant and another condition come to the same.
TEST_F(Example, AThresholdOffByOne) {
    EXPECT_EQ(column(slip("width <= 5", "width < 5").at("lookalikes"), "what"),
              (Words{"has the constant 0x4", "tests for `ge` instead of `g`"}));
}

TEST_F(Example, AStaleLight) {
    const auto mismatch = slip("light = light_at(point);", "", "out + 8 <= end");
    expect_lookalike(mismatch, "skipped", "mov dh, bh");
    expect_in_chain(mismatch);
}

TEST_F(Example, AMissingLastPixel) {
    const auto mismatch = slip("if (end & 2)", "if (0)");
    EXPECT_THAT(mismatch.at("disassembly"), ::testing::ContainsRegex(R"(^mov .*\[edi ?- ?(0x0?)?8\], bp$)"));
}

TEST_F(Example, AResultRegisterThatIsLeftBehind) {
    const auto mismatch = slip("PITCH);\n    }\n", "PITCH);\n    }\n    guest->esi -= guest->edx >> 16 ? 1 : 0;\n");
    EXPECT_THAT(mismatch.at("disassembly"), ::testing::StartsWith("add esi, "));
    EXPECT_EQ(mismatch.at("results").at(0).at("what"), "esi");
    EXPECT_EQ(mismatch.at("chain").size(), 1);
}

} // namespace
} // namespace podlift::testing
