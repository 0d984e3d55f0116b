#include <gmock/gmock.h>

#include "tests/support/podlift.hpp"

namespace podlift::testing {
namespace {

struct Sample {
    std::string manifest;
    std::string binary;
    std::size_t routines;
};

const std::vector<Sample> samples{{"kernels", kernels_exe(), 4}, {"zlib1", zlib_dll, 4},
                                  {"libgcc", libgcc_dll, 5},     {"t32", t32_exe, 3},
                                  {"libm", libm_so, 4},          {"sdl2_gfx", sdl2_gfx_so(), 3}};

class RealBinary : public ::testing::TestWithParam<std::tuple<std::size_t, const char*>> {};

TEST_P(RealBinary, EveryRoutineMatches) {
    const auto& [number, oracle] = GetParam();
    const Sample& sample = samples[number];
    const int cases = wants_long_tests() ? 10'000 : 500;
    const Ran ran = Workspace().podlift({"fuzz", sample.binary, "-m", manifest_for(sample.manifest), "--oracle", oracle,
                                         "--cases", std::to_string(cases)});
    ASSERT_EQ(ran.status, 0) << ran.output;
    ASSERT_EQ(ran.report["format"], 1);
    ASSERT_EQ(ran.report["routines"].size(), sample.routines);
    for (const auto& routine : ran.report["routines"]) {
        EXPECT_EQ(routine["verdict"], "match") << routine["name"];
        EXPECT_EQ(routine["cases"], cases);
        EXPECT_EQ(routine["oracle"], oracle);
        EXPECT_EQ(routine["unicorn_overruled"], 0) << routine["name"];
    }
}

INSTANTIATE_TEST_SUITE_P(Manifests, RealBinary,
                         ::testing::Combine(::testing::Range<std::size_t>(0, 6),
                                            ::testing::Values("unicorn", "native")),
                         [](const auto& info) {
                             return samples[std::get<0>(info.param)].manifest + "_" + std::get<1>(info.param);
                         });

// The check values of the CRC catalogue, and of the Adler-32 example in common use.
TEST(Run, GivesPublishedChecksumsOnEveryEngine) {
    const Workspace here;
    here.write("routines.toml", R"toml(
        [routine.crc32]
        symbol = "crc32"
        inputs = "local text = buffer(9); put(text, '123456789'); stack(0, text, 9)"
        [routine.adler32]
        symbol = "adler32"
        inputs = "local text = buffer(9); put(text, 'Wikipedia'); stack(1, text, 9)"
    )toml");
    for (const char* engine : {"lifted", "unicorn", "native"}) {
        const Ran ran = here.podlift({"run", zlib_dll, "--engine", engine});
        EXPECT_EQ(ran.status, 0) << ran.output;
        EXPECT_EQ(ran.routine("crc32")["outcome"], "returned");
        EXPECT_EQ(ran.routine("crc32")["registers"]["eax"], "0xcbf43926") << engine;
        EXPECT_EQ(ran.routine("adler32")["registers"]["eax"], "0x11e60398") << engine;
    }
}

TEST(Bench, TimesAllThreeEngines) {
    const Ran ran =
        Workspace().podlift({"bench", kernels_exe(), "-m", manifest_for("kernels"), "--cw", "0x27f", "--cases", "2"});
    ASSERT_EQ(ran.status, 0) << ran.output;
    for (const char* key : {"lifted_ns", "native_ns", "unicorn_ns"})
        EXPECT_GT(ran.routine("span_persp")[key].get<double>(), 0) << key;
}

} // namespace
} // namespace podlift::testing
