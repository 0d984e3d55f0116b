#include <gmock/gmock.h>

#include <filesystem>
#include <string>

#include "tests/support/guest.hpp"

namespace podlift::testing {
namespace {

using ::testing::HasSubstr;

constexpr auto hand_port = R"(#include "runtime/hand_port.h"
#include "step.inc"
PODLIFT_HAND_PORT(a, guest) { guest->eax += STEP; }
)";

class ShardSources : public ::testing::Test {
protected:
    ShardSources() { write_guest(here, {{"a", "lea eax, [eax + 0x1234] | ret", "reg.eax = word()"}}); }

    void run_shard(const std::string& number, const Words& options) const {
        Words command{podlift_program(), "fuzz",        "guest.exe", "--jobs",        "1",
                      "--shard",         number + "/2", "--json",    number + ".json"};
        command.insert(command.end(), options.begin(), options.end());
        const Ran ran = here.run(command);
        ASSERT_EQ(ran.status, 0) << ran.output;
    }

    Ran merge(Words options = {}) const {
        options.insert(options.begin(), {"merge", "guest.exe", "1.json", "2.json", "--jobs", "1"});
        return here.podlift(options);
    }

    void expect_refusal_once_edited(const std::string& file, const Words& options) const {
        const std::string before = here.read(file);
        here.write(file, before + "// Edited.\n");
        const Ran ran = merge(options);
        EXPECT_EQ(ran.status, 2) << file;
        EXPECT_THAT(ran.output, HasSubstr("other sources"));
        here.write(file, before);
    }

    Workspace here;
};

TEST_F(ShardSources, MergeRefusesAnotherPort) {
    const Words port{"--port", "port"};
    ASSERT_EQ(here.podlift({"lift", "guest.exe", "-o", "port"}).status, 0);
    here.write("port/routines/table.inc", "// A table.\n");
    here.write("port/routines/a.cpp", here.read("port/routines/a.cpp") + "#if 0\n#include \"table.inc\"\n#endif\n");
    run_shard("1", port);
    run_shard("2", port);
    for (const char* file :
         {"port/routines/a.cpp", "port/routines/table.inc", "port/image.cpp", "port/runtime/memory.hpp"})
        expect_refusal_once_edited(file, port);

    std::filesystem::rename(here / "port", here / "moved");
    EXPECT_EQ(merge({"--port", "moved"}).status, 0);

    here.write("moved/routines/table.inc", "// Another table.\n");
    run_shard("2", {"--port", "moved"});
    EXPECT_THAT(merge({"--port", "moved"}).output, HasSubstr("2.json: it tested other sources than 1.json"));
}

TEST_F(ShardSources, MergeRefusesAnotherHandPort) {
    here.write("a.c", hand_port);
    here.write("step.inc", "#define STEP 0x1234\n");
    run_shard("1", {"--hand", "a.c"});
    run_shard("2", {"--hand", "a.c"});
    EXPECT_EQ(merge().status, 0);
    for (const char* file : {"a.c", "step.inc"}) expect_refusal_once_edited(file, {});
    EXPECT_EQ(merge({"--html", "a.c"}).status, 2);
    EXPECT_EQ(here.read("a.c"), hand_port);
}

TEST_F(ShardSources, MergeKeepsReportsAndTellsOfAnInterruptedShard) {
    run_shard("1", {});
    run_shard("2", {});
    const std::string report = here.read("1.json");
    here.write("0.json", report);
    const Ran globbed = here.run({podlift_program(), "merge", "guest.exe", "--json", "0.json", "1.json", "2.json"});
    EXPECT_EQ(globbed.status, 2);
    EXPECT_EQ(here.read("0.json"), report);

    here.write("compiler", "kill -TERM $PPID; sleep 60");
    const Ran stopped =
        here.run({podlift_program(), "fuzz", "guest.exe", "--jobs", "1", "--shard", "2/2", "--json", "2.json"},
                 {"CXX=bash compiler"});
    ASSERT_EQ(stopped.status, 130) << stopped.output;
    const Ran merged = merge();
    EXPECT_EQ(merged.status, 130);
    EXPECT_THAT(merged.output, HasSubstr("shard 2 was interrupted"));
}

} // namespace
} // namespace podlift::testing
