// The files in first_release/ were written by or for podlift at commit d1e17d9. Never renew them. Its fixtures and its
// edited port are kept beside the tests of `replay` and `upgrade`.
#include <gmock/gmock.h>

#include "tests/support/podlift.hpp"

namespace podlift::testing {
namespace {

class FirstRelease : public ::testing::Test {
protected:
    FirstRelease() {
        std::filesystem::copy(source_dir() / "tests/cli/stored/first_release", here.path());
        std::filesystem::rename(here / "scaled.c.txt", here / "scaled.c");
        here.run({"nasm", "-f", "bin", "guest.asm", "-o", "guest.bin"});
    }

    Workspace here;
};

TEST_F(FirstRelease, ItsManifestLearnedFileAndHandPortsWork) {
    const std::string learned = here.read("routines.learned.toml");
    ASSERT_EQ(here.podlift({"lift", "guest.bin", "-o", "port"}).status, 0);
    // With --port nothing is learned, so the jump's targets can only have come from the file.
    const Ran ran = here.podlift({"fuzz", "guest.bin", "--port", "port"});
    EXPECT_EQ(ran.verdict("dispatch") + " " + ran.verdict("scaled"), "match match") << ran.output;
    EXPECT_THAT(ran.output, ::testing::HasSubstr("the hand port of scaled ran"));
    EXPECT_EQ(here.podlift({"fuzz", "guest.bin", "-r", "scaled", "--hand", "scaled.rs"}).verdict("scaled"), "match");
    EXPECT_EQ(here.read("routines.learned.toml"), learned);
}

TEST_F(FirstRelease, ItsCaseRunsAsItDid) {
    // The case has eax = 0, and jumps to `inc eax`.
    const Ran ran = here.podlift({"run", "guest.bin", "--case", "case.json"});
    EXPECT_EQ(ran.routine("dispatch").at("registers").at("eax"), "0x1") << ran.output;
}

} // namespace
} // namespace podlift::testing
