// The example that has x87 arithmetic and checkpoints.
#include <gmock/gmock.h>

#include <algorithm>

#include "support/files.hpp"
#include "tests/support/podlift.hpp"

namespace podlift::testing {
namespace {

struct Slip {
    const char* name;
    std::string from, to;
    Words causes; // The instructions at which the original can be given the same slip.
};

void PrintTo(const Slip& slip, std::ostream* out) { *out << slip.name; }

class Perspective : public ::testing::TestWithParam<Slip> {
protected:
    Perspective() {
        for (const char* file : {"routines.toml", "span_cloud.c", "span_textured.c"})
            here.write(file, read_file(source_dir() / "examples/hand_port" / file));
    }

    Ran fuzz() const {
        return here.podlift({"fuzz", build_dir() / "standin/WINPOD.EXE", "-r", "span_textured_60", "--cases", "200"});
    }

    Workspace here;
};

TEST_F(Perspective, Matches) {
    const Ran ran = fuzz();
    EXPECT_EQ(ran.verdict("span_textured_60"), "match") << ran.output;
}

TEST_F(Perspective, ASlipIsExplainedWithoutCheckpoints) {
    here.edit("span_textured.c", "\nenum {",
              "#undef PODLIFT_CHECK\n#undef PODLIFT_CHECK_X87\n#define PODLIFT_CHECK(g, a, p, value) (value)\n"
              "#define PODLIFT_CHECK_X87 PODLIFT_CHECK\nenum {");
    here.edit("span_textured.c", "reciprocal >> 15", "reciprocal >> 16");
    const nlohmann::json mismatch = fuzz().routine("span_textured_60").at("mismatch");
    EXPECT_TRUE(mismatch.value("checkpoint", nlohmann::json()).is_null());
    EXPECT_EQ(mismatch.at("lookalikes").at(0).at("what"), "shifts by 16");
}

TEST_P(Perspective, ASlipIsTracedToItsLineAndToNoWrongInstruction) {
    const std::string text = here.read("span_textured.c"), before = text.substr(0, text.find(GetParam().from));
    here.edit("span_textured.c", GetParam().from, GetParam().to);
    const Ran ran = fuzz();
    const auto& mismatch = ran.routine("span_textured_60").at("mismatch");
    EXPECT_EQ(mismatch.at("checkpoint").at("line"), std::ranges::count(before, '\n') + 1) << ran.output;
    Words causes;
    for (const auto& lookalike : mismatch.value("lookalikes", nlohmann::json::array()))
        causes.push_back(lookalike.at("disassembly"));
    EXPECT_EQ(causes, GetParam().causes) << ran.output;
}

// Without PODLIFT_LONG only the first two are tried.
const Slip slips[] = {
    {"shift", "reciprocal >> 15", "reciprocal >> 16", {"shr ebx, 0xf"}},
    {"constant", "? 0xffff0000 : 0", "? 0xff000000 : 0", {"mov ecx, 0xffff0000"}},
    {"factor", "4 * curve.step", "2 * curve.step", {"shl dword ptr [0x4f0be8], 0x2"}},
    {"either_shift", "right.light) >> 8", "right.light) >> 9", {"shl eax, 0x9", "sar edx, 0x8"}},
    {"float_constant",
     "distance, scale)",
     "distance, podlift_from_f32(guest, 1.0F / 255))",
     {"fmul dword ptr [0x4f0c0c]"}},
    {"narrowed", "podlift_from_i64(guest, from)", "podlift_from_f32(guest, (float)from)", {}},
    {"sign", "podlift_fadd(guest, offset, curve.origin)", "podlift_fsub(guest, curve.origin, offset)", {}},
};

INSTANTIATE_TEST_SUITE_P(Example, Perspective,
                         ::testing::ValuesIn(slips, slips + (wants_long_tests() ? std::size(slips) : 2)),
                         ::testing::PrintToStringParamName());

} // namespace
} // namespace podlift::testing
