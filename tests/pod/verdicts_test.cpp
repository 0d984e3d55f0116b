// The shipped routines.toml on the stand-in. PODLIFT_LONG=1 runs the manifest's own case counts.
#include <gmock/gmock.h>

#include <algorithm>
#include <map>
#include <regex>
#include <set>

#include "lifter/manifest/manifest.hpp"
#include "support/files.hpp"
#include "tests/pod/standin.hpp"
#include "tests/support/podlift.hpp"

namespace podlift::testing {
namespace {

using ::testing::HasSubstr;

// The entries whose name and address the linker was given, and those that the stand-in exports.
std::set<std::string> routines_of_standin(const lifter::Manifest& manifest) {
    const std::string placement = read_file(source_dir() / "pod/standin/placement.txt");
    const std::regex row(R"(\n(\w+) +(0x\w+))");
    std::set<std::string> names{"build_sine_table", "draw_span_dispatch"};
    for (std::sregex_iterator it(placement.begin(), placement.end(), row), end; it != end; ++it) {
        const lifter::RoutineEntry* const entry = manifest.find((*it)[1].str());
        if (entry != nullptr && entry->address == std::stoul((*it)[2], nullptr, 0)) names.insert(entry->name);
    }
    return names;
}

// How many cases cover the routine. That of a builder or of a frame is millions of instructions.
int enough_cases(const lifter::RoutineEntry& entry) {
    const bool is_builder = entry.name.starts_with("build_whiten") || entry.name == "build_tables" ||
                            entry.name == "build_sine_table" || entry.name == "build_palette_map";
    if (is_builder || entry.name == "draw_frame_views") return 4;
    return entry.inputs ? 20 : 60;
}

class StandInVerdicts : public ::testing::TestWithParam<std::string> {
protected:
    // Unicorn is much slower, so its short run has only the span kernels.
    static bool is_fuzzed(const lifter::RoutineEntry& entry) {
        return wants_long_tests() || GetParam() == "native" || std::ranges::count(entry.groups, "spans") != 0;
    }

    std::vector<nlohmann::json> fuzz() const {
        std::map<int, Words> selections;
        for (const lifter::RoutineEntry& entry : manifest.routines) {
            if (!is_fuzzed(entry)) continue;
            Words& selection = selections[enough_cases(entry)];
            selection.insert(selection.end(), {"-r", entry.name});
        }
        std::vector<nlohmann::json> reports;
        for (auto& [cases, arguments] : selections) {
            arguments.insert(arguments.begin(), {"fuzz", standin(), "--oracle", GetParam(), "--jobs", "1"});
            if (!wants_long_tests())
                arguments.insert(arguments.end(), {"--cases", std::to_string(cases), "--no-search"});
            const Ran ran = Workspace().podlift(arguments);
            EXPECT_EQ(ran.status, 0) << ran.output;
            for (const auto& report : ran.report.at("routines")) reports.push_back(report);
        }
        return reports;
    }

    const lifter::Manifest manifest = lifter::read_manifest(pod_manifest());
};

TEST_P(StandInVerdicts, AllThatItHasMatchesAndTheRestIsAbsent) {
    const std::set<std::string> present = routines_of_standin(manifest);
    ASSERT_EQ(present.size(), 93U);
    const std::vector<nlohmann::json> reports = fuzz();
    ASSERT_EQ(std::ssize(reports), std::ranges::count_if(manifest.routines, is_fuzzed));
    for (const auto& report : reports) {
        SCOPED_TRACE(report.dump());
        if (present.contains(report.at("name"))) {
            EXPECT_EQ(report.at("verdict"), "match");
            EXPECT_FALSE(report.contains("fallback"));
            EXPECT_GE(10 * report.at("covered").get<int>(), 9 * report.at("instructions").get<int>());
            if (report.at("name") == "draw_cloud_layer") {
                EXPECT_THAT(report.at("faults").dump(), HasSubstr("0x48d240"));
            }
        } else {
            EXPECT_EQ(report.at("verdict"), "skipped");
            EXPECT_THAT(report.at("reasons").dump(), HasSubstr("absent"));
        }
    }
}

INSTANTIATE_TEST_SUITE_P(Pod, StandInVerdicts, ::testing::Values("unicorn", "native"),
                         [](const auto& info) { return info.param; });

TEST(StandIn, TheFlareFindsTheSineTableEmptyUnlessItsBuilderIsPlaced) {
    const Workspace here;
    std::filesystem::copy(pod_manifest(), here / "routines.toml");
    std::filesystem::create_directory_symlink(source_dir() / "pod", here / "pod");
    here.edit("routines.toml", "symbol = \"build_sine_table\"", "symbol = \"as_in_the_game\"");

    const Ran inspected = here.podlift({"inspect", standin(), "-r", "draw_sun_flare"});
    EXPECT_THAT(inspected.routine("draw_sun_flare").at("corrections").dump(), HasSubstr("while it is still zero"));
    const Ran fuzzed = here.podlift({"fuzz", standin(), "-r", "draw_sun_flare", "--cases", "20", "--no-search"});
    EXPECT_EQ(fuzzed.verdict("draw_sun_flare"), "match") << fuzzed.output;
    EXPECT_THAT(fuzzed.output, HasSubstr("runs first"));
}

// The short run has one routine for each of the three wrong guesses.
TEST(StandIn, NineInTenMatchWhereTheManifestGuessesWrong) {
    Words arguments{"fuzz", standin("VARIANT.EXE")};
    if (!wants_long_tests())
        arguments.insert(arguments.end(),
                         {"-r", "fixed_sqrt", "-r", "set_near_plane", "-r", "draw_flat_spans", "--cases", "20"});
    const Ran ran = Workspace().podlift(arguments);
    int present = 0, matched = 0, fell_back = 0;
    for (const auto& report : ran.report.at("routines")) {
        present += report.at("verdict") != "skipped";
        matched += report.at("verdict") == "match";
        fell_back += report.contains("fallback");
    }
    EXPECT_EQ(present, wants_long_tests() ? 93 : 3);
    EXPECT_GE(10 * matched, 9 * present) << ran.output;
    EXPECT_GE(fell_back, 3);
}

TEST(StandIn, FurtherCasesOfAKernelAndAFillerMatch) {
    const Ran ran =
        Workspace().podlift({"fuzz", standin(), "-r", "span_solid", "-r", "triangle_edge_left", "--cases", "20"});
    EXPECT_EQ(ran.status, 0) << ran.output;
    for (const auto& report : ran.report.at("routines")) {
        EXPECT_GT(report.at("searched"), 0);
        EXPECT_GT(report.at("direct"), 0);
    }
}

TEST(PodManifest, TheLuaOfEveryEntryRunsToItsEnd) {
    const Ran ran = Workspace().podlift({"fuzz", standin(), "--dry-run"});
    ASSERT_EQ(ran.status, 0) << ran.output;
    const lifter::Manifest manifest = lifter::read_manifest(pod_manifest());
    for (const lifter::RoutineEntry& entry : manifest.routines) {
        if (entry.inputs) {
            EXPECT_THAT(ran.routine(entry.name).at("reasons").dump(), HasSubstr("made 20 cases")) << entry.name;
        }
    }
}

} // namespace
} // namespace podlift::testing
