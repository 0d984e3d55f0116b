#include <gmock/gmock.h>

#include "tests/support/guest.hpp"

namespace podlift::testing {
namespace {

using ::testing::HasSubstr;

class LongRuns : public ::testing::Test {
protected:
    // No shard of three covers `thirds` alone.
    LongRuns() {
        write_guest(here,
                    {{"thirds", "cmp eax, 1 | jb .a | je .b | inc ebx | ret | .a: inc ecx | ret | .b: div edx | ret",
                      "reg.eax = case % 3", "coverage = 80"},
                     {"rare", "add eax, ebx | ret", "reg.eax = rand(0, 30)"},
                     {"unread", "ret", "", "lift_only = 'a <reason> & more'"}});
    }

    void plant_a_fault() const {
        ASSERT_EQ(here.podlift({"lift", "guest.exe", "-o", "port"}).status, 0);
        here.edit("port/routines/rare.cpp", "eax, ebx);", "eax, ebx + (eax == 30));");
    }

    // The shell is the test's own, and gets the program as $0.
    Ran shell(const std::string& script) const { return here.run({"bash", "-c", script, podlift_program()}); }

    void expect_shards_to_equal_one_run(const std::string& options, const Words& port) const {
        shell("parallel --will-cite -q \"$0\" fuzz guest.exe " + options +
              " --shard {}/3 --json shard{}.json --out out{} ::: 1 2 3");
        const Ran whole = shell("\"$0\" fuzz guest.exe " + options + " --json whole.json");
        Words merge{"merge", "guest.exe", "shard3.json", "shard1.json", "shard2.json"};
        merge.insert(merge.end(), port.begin(), port.end());
        const Ran merged = here.podlift(merge);
        EXPECT_EQ(merged.status, whole.status);
        EXPECT_EQ(merged.final_output(), whole.final_output());
        EXPECT_EQ(here.read("report.json"), here.read("whole.json"));
    }

    Workspace here;
};

TEST_F(LongRuns, MergedShardsEqualTheSingleRun) {
    expect_shards_to_equal_one_run("--cases 200 --seed 5", {});
    EXPECT_THAT(here.read("shard1.json"), HasSubstr("inconclusive"));
    EXPECT_THAT(here.read("whole.json"), ::testing::Not(HasSubstr("inconclusive")));

    EXPECT_THAT(here.podlift({"merge", "guest.exe", "shard1.json", "shard3.json"}).output,
                HasSubstr("shard 2/3 is missing"));
    EXPECT_THAT(here.podlift({"merge", "guest.exe", "shard1.json", "shard1.json"}).output, HasSubstr("and so is"));
    EXPECT_THAT(here.podlift({"merge", "guest.exe", "whole.json"}).output,
                HasSubstr("whole.json: it is not the report"));
    here.write("damaged.json", here.read("shard1.json"));
    here.edit("damaged.json", "has_port", "has_pork");
    EXPECT_THAT(here.podlift({"merge", "guest.exe", "damaged.json"}).output, HasSubstr("damaged.json: damaged report"));
    here.edit("routines.toml", "rand(0, 30)", "rand(0, 31)");
    EXPECT_EQ(here.podlift({"merge", "guest.exe", "shard1.json", "shard2.json", "shard3.json"}).status, 2);
}

TEST_F(LongRuns, SoDoTheyWithAMismatch) {
    plant_a_fault();
    expect_shards_to_equal_one_run("--cases 300 --port port", {"--port", "port"});
    EXPECT_THAT(here.read("whole.json"), HasSubstr(R"("address": "0x401100")"));
}

TEST_F(LongRuns, JunitHasACaseForEachRoutine) {
    plant_a_fault();
    EXPECT_EQ(here.podlift({"fuzz", "guest.exe", "--port", "port", "--junit", "junit.xml"}).status, 1);
    const std::string xml = here.read("junit.xml");
    EXPECT_THAT(xml, HasSubstr(R"(tests="3" failures="1" errors="0" skipped="1")"));
    EXPECT_THAT(xml, HasSubstr("0x401100"));
    EXPECT_THAT(xml, HasSubstr("a &lt;reason&gt; &amp; more"));
}

TEST_F(LongRuns, TimeReplacesTheEntrysCount) {
    const Ran ran = here.podlift({"fuzz", "guest.exe", "-r", "rare", "--time", "1"});
    EXPECT_EQ(ran.status, 0);
    EXPECT_NE(ran.routine("rare")["cases"], 100);
}

constexpr auto start_endless_run = R"(set -m
    "$0" fuzz guest.exe --cases 5 >/dev/null
    "$0" fuzz guest.exe --cases 1000000000000 --json endless.json & run=$!
    workers() { for pid in $(cat /proc/$run/task/$run/children); do grep -qx podlift /proc/$pid/comm 2>/dev/null && echo $pid; done; }
    until [[ $(workers | wc -l) -ge 1 ]] && sleep 1 && [[ $(workers | wc -l) -ge 1 ]]; do sleep 0.05; done
)";

TEST_F(LongRuns, CtrlCPrintsAndSavesWhatWasFound) {
    const Ran ran = shell(std::string(start_endless_run) + "kill -INT -$run; wait $run");
    EXPECT_EQ(ran.status, 130) << ran.output;
    EXPECT_THAT(ran.output, HasSubstr("a run that was cut short"));
    EXPECT_EQ(nlohmann::json::parse(here.read("endless.json"))["routines"].size(), 3);
}

TEST_F(LongRuns, AKilledWorkerIsReplacedAndNoCaseIsLost) {
    const Ran calm = here.podlift({"fuzz", "guest.exe", "-r", "thirds", "--cases", "600000"});
    const Ran ran = shell(R"("$0" fuzz guest.exe -r thirds --cases 600000 --jobs 1 --json shaken.json & run=$!
        until worker=$(cut -d' ' -f1 /proc/$run/task/$run/children) && grep -qs 'zero' /proc/$worker/maps && kill -KILL $worker; do sleep 0.01; done
        wait $run)");
    EXPECT_EQ(ran.status, 0) << ran.output;
    EXPECT_EQ(nlohmann::json::parse(here.read("shaken.json")), calm.report);
}

TEST_F(LongRuns, TwoRunsShareAnEmptyCache) {
    const Ran ran = shell(R"(export PODLIFT_CACHE=cache CXXFLAGS=-O0
        "$0" fuzz guest.exe & first=$!
        "$0" fuzz guest.exe && wait $first && ls cache/*)");
    EXPECT_EQ(ran.status, 0) << ran.output;
    EXPECT_THAT(ran.output, ::testing::Not(HasSubstr("drafts")));
}

// A limit on the size of files stands for a full disk.
TEST_F(LongRuns, AFullDiskSpoilsNeitherTheVerdictNorTheCache) {
    plant_a_fault();
    EXPECT_EQ(here.podlift({"fuzz", "guest.exe", "--port", "port"}).status, 1);
    const Ran unsaved = shell(R"(trap '' XFSZ; ulimit -f 0; "$0" fuzz guest.exe --port port --out elsewhere)");
    EXPECT_EQ(unsaved.status, 1) << unsaved.output;
    EXPECT_THAT(unsaved.output, HasSubstr("was not saved"));

    here.write("port/routines/thirds.cpp", here.read("port/routines/thirds.cpp") + "// " + here.path().string());
    EXPECT_EQ(shell(R"(trap '' XFSZ; ulimit -f 1; "$0" fuzz guest.exe --port port -r thirds)").status, 3);
    EXPECT_EQ(here.podlift({"fuzz", "guest.exe", "--port", "port", "-r", "thirds"}).status, 0);
}

TEST_F(LongRuns, AnEditRecompilesOnlyItsOwnFile) {
    ASSERT_EQ(here.podlift({"lift", "guest.exe", "-o", "port"}).status, 0);
    here.write("compiler", "#!/bin/sh\necho \"$@\" >>compiled\nexec c++ \"$@\"\n");
    permissions(here / "compiler", std::filesystem::perms::owner_all);
    const Words environment{"CXX=./compiler", "CXXFLAGS=-O0"};
    ASSERT_EQ(here.podlift({"fuzz", "guest.exe", "--port", "port"}, environment).status, 0);
    // The first edit takes the file out of its group, whose rest is then compiled too.
    for (const std::string name : {"first", "second"}) {
        const std::string unique = "auto* " + name + " = \"" + here.path().filename().string() + "\";";
        here.write("port/routines/rare.cpp", here.read("port/routines/rare.cpp") + unique);
        here.write("compiled", "");
        ASSERT_EQ(here.podlift({"fuzz", "guest.exe", "--port", "port"}, environment).status, 0);
    }
    EXPECT_EQ(shell("grep -c -e ' -c ' compiled").output, "1\n") << here.read("compiled");
}

} // namespace
} // namespace podlift::testing
