#include <gmock/gmock.h>

#include "tests/support/guest.hpp"

namespace podlift::testing {
namespace {

using ::testing::HasSubstr;

TEST(Help, EveryCommandHasAnExample) {
    const Workspace here;
    EXPECT_THAT(here.run({podlift_program(), "--version"}).output, ::testing::MatchesRegex("podlift [0-9.]+\n"));
    std::istringstream overview(here.run({podlift_program(), "--help"}).output);
    int commands = 0;
    for (std::string line; std::getline(overview, line);) {
        if (!line.starts_with("  ")) continue;
        const std::string name = line.substr(2, line.find(' ', 2) - 2);
        EXPECT_THAT(here.run({podlift_program(), name, "--help"}).output, HasSubstr("Example:\n  podlift " + name));
        EXPECT_THAT(here.read(source_dir() / "docs/commands.md"), HasSubstr("`" + name + "`"));
        ++commands;
    }
    EXPECT_GE(commands, 9);
}

TEST(Colour, FollowsTheTerminalAndNoColor) {
    const Workspace here;
    write_guest(here, {{"first", "inc eax | ret"}});
    const Words on_a_terminal{"script", "-qec", "\"$PODLIFT\" fuzz guest.exe", "/dev/null"};
    const std::string green = "\x1b[32m", program = "PODLIFT=" + podlift_program();
    EXPECT_THAT(here.run(on_a_terminal, {program, "NO_COLOR="}).output, HasSubstr(green));
    EXPECT_THAT(here.run(on_a_terminal, {program, "NO_COLOR=1"}).output, ::testing::Not(HasSubstr(green)));
    EXPECT_THAT(here.podlift({"fuzz", "guest.exe"}).output, ::testing::Not(HasSubstr("\x1b")));
}

} // namespace
} // namespace podlift::testing
