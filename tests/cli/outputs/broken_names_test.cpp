#include <gmock/gmock.h>

#include "tests/support/guest.hpp"

namespace podlift::testing {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

// Such a name could otherwise print a line that looks like another routine's verdict.
TEST(BrokenNames, StayOnOneLineInReportsAndMessages) {
    const Workspace here;
    write_guest(here, {{"first", "inc eax | ret"}});
    here.write("routines.toml", here.read("routines.toml") + R"(
        [routine."good\tmatch\nrest"]
        address = 0x401000
        lift_only = "a reason")");
    const std::string name = "good\tmatch\nrest";
    for (const Words& command : std::vector<Words>{{"fuzz", "guest.exe", "--dry-run"},
                                                   {"inspect", "guest.exe"},
                                                   {"cycles", "guest.exe"},
                                                   {"fuzz", name + ".exe"}}) {
        const std::string output = here.podlift(command).output;
        EXPECT_THAT(output, HasSubstr(R"(good\x09match\x0arest)")) << command[0];
        EXPECT_THAT(output, Not(HasSubstr("\t"))) << command[0];
    }
}

} // namespace
} // namespace podlift::testing
