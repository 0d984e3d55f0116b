#include <filesystem>

#include "support/files.hpp"
#include "tests/cli/ports/users_port.hpp"

namespace podlift::testing {
namespace {

namespace fs = std::filesystem;

class BuildCache : public UsersPortTest {
protected:
    void SetUp() override { lift({{"fixmul", "imul eax, edx | sar eax, 16 | ret", "reg.ecx = 0"}}); }

    // The routine takes its shift from FRAC, which `file` defines: first rightly, and then wrongly.
    void expect_to_follow(const std::string& directive, const std::string& file, const Words& environment = {}) const {
        here.edit(routine, "eax, 16)", "eax, FRAC)");
        prepend(routine, directive + "\n");
        here.write(file, "static const int FRAC = 16;\n");
        const Ran right = fuzz(environment);
        EXPECT_EQ(right.verdict("fixmul"), "match") << right.output;
        here.write(file, "static const int FRAC = 15;\n");
        EXPECT_EQ(fuzz(environment).verdict("fixmul"), "mismatch");
    }

    const std::string routine = "port/routines/fixmul.cpp";
};

TEST_F(BuildCache, FollowsAHeaderOnTheUsersIncludePath) {
    if (!wants_long_tests()) GTEST_SKIP() << "set PODLIFT_LONG=1";
    expect_to_follow("#include <fixed.h>", "game/fixed.h", {"CPATH=game"});
}

TEST_F(BuildCache, FollowsAnIncludedSourceFile) {
    expect_to_follow(R"(#include "common.cpp")", "port/routines/common.cpp");
}

TEST_F(BuildCache, FollowsAnIncludeThatLeavesTheFolder) {
    expect_to_follow(R"(#include "../../game/fixed.def")", "game/fixed.def");
}

TEST_F(BuildCache, SeesANewHeaderThatTakesThePlaceOfALiftedOne) {
    EXPECT_EQ(fuzz().verdict("fixmul"), "match");
    here.write("port/routines/runtime/lifted.hpp", "#include \"../../runtime/lifted.hpp\"\n#define sar shr\n");
    EXPECT_EQ(fuzz().verdict("fixmul"), "mismatch");
}

TEST_F(BuildCache, RebuildsDamagedEntries) {
    ASSERT_EQ(fuzz().verdict("fixmul"), "match");
    // The new cache starts with the shared one's entries, which spares compiling the runtime again.
    const fs::path shared = build_dir() / "test-cache/podlift-objects", own = here / "cache/podlift-objects";
    fs::create_directories(own);
    for (const auto& entry : fs::directory_iterator(shared)) {
        std::error_code ignored;
        if (entry.path().string().find(".so") == std::string::npos)
            fs::create_symlink(entry, own / entry.path().filename(), ignored);
    }
    here.edit(routine, "eax, 16)", "eax, 16) + 0 * sizeof(\"" + here.path().filename().string() + "\")");
    ASSERT_EQ(fuzz({"PODLIFT_CACHE=cache"}).verdict("fixmul"), "match");

    int damaged = 0;
    for (const auto& entry : fs::directory_iterator(own)) {
        if (entry.is_symlink() || entry.path().extension() == ".sum") continue;
        fs::resize_file(entry, entry.path().extension() == ".o" ? 0 : entry.file_size() / 2);
        ++damaged;
    }
    ASSERT_GE(damaged, 2);
    const Ran ran = fuzz({"PODLIFT_CACHE=cache"});
    EXPECT_EQ(ran.verdict("fixmul"), "match") << ran.output;
}

} // namespace
} // namespace podlift::testing
