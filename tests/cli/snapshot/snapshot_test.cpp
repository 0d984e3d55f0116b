#include "tests/cli/snapshot/game.hpp"

namespace podlift::testing {
namespace {

using ::testing::HasSubstr;
using Snapshot = Game;

TEST_F(Snapshot, LiesUnderTheCasesOfEveryEngineAndUnderTheLua) {
    process.store(patched_step, "\x01"); // `run` learns nothing.
    write_dump(here / "game.dmp", DumpKind::minidump_of_wow64_in_system, process);
    here.edit("routines.toml", "rand(0, 9)", "2");
    for (const char* engine : {"unicorn", "native", "lifted"}) {
        const Ran ran =
            here.podlift({"run", "guest.exe", "-r", "first_colour", "--snapshot", "game.dmp", "--engine", engine});
        EXPECT_EQ(ran.routine("first_colour").at("registers").at("eax"), "0x140a") << ran.output;
    }
}

TEST_F(Snapshot, OfAGigabyteCostsOnlyThePagesThatAreTouched) {
    process.zeros_address = 0x30000000;
    process.zeros_size = 1 << 30;
    write_dump(here / "game.core", DumpKind::core, process);
    here.edit("routines.toml", "[binary]", "[binary]\nsnapshot = 'game.core'");
    here.edit("routines.toml", "stack(u32[u32[0x4f0000] + 4]", "u32[0x4f0000] = 0x6ffff000 stack(u32[0x50000000]");
    const Ran ran = here.run(
        {"time", "-f", "%M KiB", podlift_program(), "run", "guest.exe", "-r", "first_colour", "--engine", "unicorn"});
    ASSERT_EQ(ran.status, 0) << ran.output;
    const std::size_t last_line = ran.output.rfind('\n', ran.output.size() - 2);
    EXPECT_LT(std::stoul(ran.output.substr(last_line)), 150'000U) << ran.output;
}

TEST_F(Snapshot, IsNotInASavedCaseOrAFixtureBeyondWhatTheyTouch) {
    write_dump(here / "game.core", DumpKind::core, process);
    ASSERT_EQ(here.podlift({"lift", "guest.exe", "-r", "first_colour", "-o", "port"}).status, 0);
    const Words fuzz{"fuzz", "guest.exe",  "-r",        "first_colour", "--port",
                     "port", "--snapshot", "game.core", "--no-shrink"};
    const Ran matched = here.podlift(fuzz);
    EXPECT_EQ(matched.verdict("first_colour"), "match") << matched.output;
    EXPECT_THAT(matched.output, HasSubstr("the memory of game.core"));
    ASSERT_EQ(
        here.podlift({"export", "guest.exe", "-r", "first_colour", "--snapshot", "game.core", "-o", "fixtures"}).status,
        0);

    here.edit("port/routines/first_colour.cpp", "eax + 8", "eax + 20");
    const Ran failed = here.podlift(fuzz);
    ASSERT_EQ(failed.verdict("first_colour"), "mismatch") << failed.output;
    EXPECT_FALSE(leaks("podlift-out"));
    EXPECT_FALSE(leaks("fixtures"));

    std::filesystem::remove(here / "game.core");
    const Ran again = here.podlift(
        {"bisect", "guest.exe", "--port", "port", "--case", failed.routine("first_colour").at("mismatch").at("case")});
    EXPECT_EQ(again.routine("first_colour").at("mismatch").at("address"), "0x401205") << again.output;
    EXPECT_EQ(here.podlift({"replay", "guest.exe", "fixtures", "--engine", "native"}).status, 0);
    EXPECT_EQ(here.podlift({"replay", "guest.exe", "fixtures", "--port", "port"}).status, 1);
}

TEST_F(Snapshot, ThatTheManifestNamesIsNotNeededToLiftAndIsNeverOverwritten) {
    here.edit("routines.toml", "[binary]", "[binary]\nsnapshot = 'game.core'");
    EXPECT_EQ(here.podlift({"lift", "guest.exe", "-o", "port"}).status, 0);
    EXPECT_THAT(here.podlift({"fuzz", "guest.exe"}).output, HasSubstr("game.core: cannot read"));
    write_dump(here / "game.core", DumpKind::core, process);
    EXPECT_THAT(here.podlift({"fuzz", "guest.exe", "--junit", "game.core"}).output, HasSubstr("the snapshot"));
}

} // namespace
} // namespace podlift::testing
