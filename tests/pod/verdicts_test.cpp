// The shipped routines.toml on the stand-in. PODLIFT_LONG=1 runs the manifest's own case counts.
#include <gmock/gmock.h>

#include <regex>
#include <set>

#include "lifter/manifest/manifest.hpp"
#include "support/files.hpp"
#include "tests/pod/standin.hpp"
#include "tests/support/podlift.hpp"

namespace podlift::testing {
namespace {

using ::testing::HasSubstr;

// The entries whose name and address the linker was given.
std::set<std::string> routines_of_standin(const lifter::Manifest& manifest) {
    const std::string placement = read_file(source_dir() / "pod/standin/placement.txt");
    const std::regex row(R"(\n(\w+) +(0x\w+))");
    std::set<std::string> names;
    for (std::sregex_iterator it(placement.begin(), placement.end(), row), end; it != end; ++it) {
        const lifter::RoutineEntry* const entry = manifest.find((*it)[1].str());
        if (entry != nullptr && entry->address == std::stoul((*it)[2], nullptr, 0)) names.insert(entry->name);
    }
    return names;
}

// A builder's case is millions of instructions, and a few of them cover it.
bool is_table_builder(const std::string& name) { return name == "build_tables" || name.starts_with("build_whiten"); }

class StandInVerdicts : public ::testing::TestWithParam<const char*> {
protected:
    nlohmann::json fuzz(bool builders, const std::string& cases) const {
        Words arguments{"fuzz", standin(), "--oracle", GetParam(), "--jobs", "1"};
        if (!wants_long_tests()) arguments.insert(arguments.end(), {"--cases", cases, "--no-search"});
        for (const lifter::RoutineEntry& entry : manifest.routines) {
            if (is_table_builder(entry.name) == builders) arguments.insert(arguments.end(), {"-r", entry.name});
        }
        const Ran ran = Workspace().podlift(arguments);
        EXPECT_EQ(ran.status, 0) << ran.output;
        return ran.report.at("routines");
    }

    const lifter::Manifest manifest = lifter::read_manifest(pod_manifest());
};

TEST_P(StandInVerdicts, AllThatItHasMatchesAndTheRestIsAbsent) {
    const std::set<std::string> present = routines_of_standin(manifest);
    ASSERT_EQ(present.size(), 76U);
    nlohmann::json reports = fuzz(false, "20");
    for (const auto& report : fuzz(true, "4")) reports.push_back(report);
    ASSERT_EQ(reports.size(), manifest.routines.size());
    for (const auto& report : reports) {
        SCOPED_TRACE(report.dump());
        if (present.contains(report.at("name"))) {
            EXPECT_EQ(report.at("verdict"), "match");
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
