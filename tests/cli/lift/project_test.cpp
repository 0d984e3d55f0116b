#include <gmock/gmock.h>

#include "lifter/image/image.hpp"
#include "support/files.hpp"
#include "tests/support/podlift.hpp"

namespace podlift::testing {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

std::string main_of_the_readme() {
    const std::string readme = read_file(source_dir() / "README.md");
    const std::size_t start = readme.find("#include", readme.find("main.cpp"));
    return readme.substr(start, readme.find("```", start) - start);
}

void expect_clean_build(const Workspace& here, const std::string& compiler) {
    const Ran configured =
        here.run({"cmake", "-S", "port", "-B", "built", "-G", "Ninja", "-DCMAKE_CXX_COMPILER=" + compiler});
    ASSERT_EQ(configured.status, 0) << configured.output;
    const Ran built = here.run({"cmake", "--build", "built", "--parallel", "2"});
    ASSERT_EQ(built.status, 0) << built.output;
    EXPECT_THAT(built.output, Not(HasSubstr("warning")));
}

class Project : public ::testing::TestWithParam<const char*> {};

// With the kernels' files added, the x87 code is built too.
TEST_P(Project, BuildsAloneWithoutWarningsAndRunsTheReadmesMain) {
    const Workspace here;
    ASSERT_EQ(here.podlift({"lift", zlib_dll, "-m", manifest_for("zlib1"), "-r", "crc32", "-o", "port"}).status, 0);
    ASSERT_EQ(
        here.podlift({"lift", kernels_exe(), "-m", manifest_for("kernels"), "-o", "port/routines/kernels"}).status, 0);
    for (const char* extra : {"runtime", "x87", "port.cpp", "image.cpp"})
        remove_all(here / "port/routines/kernels" / extra);
    copy(here / "port/routines/kernels/port.hpp", here / "port/routines/kernels/routines");
    here.write("port/main.cpp", main_of_the_readme());
    expect_clean_build(here, GetParam());
    EXPECT_EQ(here.run({"built/main"}).output, "cbf43926\n");
}

INSTANTIATE_TEST_SUITE_P(Compilers, Project, ::testing::Values("g++", "clang++-19"));

TEST(Lift, GivesTheSameTextEveryTime) {
    const Workspace here;
    for (const char* folder : {"a", "b"})
        ASSERT_EQ(here.podlift({"lift", libgcc_dll, "-m", manifest_for("libgcc"), "-o", folder}).status, 0);
    EXPECT_EQ(here.run({"diff", "-r", "a", "b"}).status, 0);
    EXPECT_THAT(here.read("a/.gitignore"), HasSubstr("*"));
}

TEST(Lift, APortRefusesFastMath) {
    const Workspace here;
    ASSERT_EQ(here.podlift({"lift", kernels_exe(), "-m", manifest_for("kernels"), "-o", "port"}).status, 0);
    const Ran ran = here.run(
        {"g++", "-std=c++20", "-ffast-math", "-Iport", "-E", "-o", "/dev/null", "port/routines/span_persp.cpp"});
    EXPECT_NE(ran.status, 0);
    EXPECT_THAT(ran.output, HasSubstr("without -ffast-math"));
}

class EveryExport : public ::testing::TestWithParam<std::string> {};

TEST_P(EveryExport, LiftsAndCompilesWithOnlyTheExpectedTraps) {
    const Workspace here;
    std::string manifest;
    std::size_t exports = 0;
    for (const lifter::Symbol& symbol : lifter::load_image(GetParam()).symbols) {
        if (!symbol.exported || !symbol.code) continue;
        manifest += "[routine.'" + symbol.name + "']\nsymbol = '" + symbol.name + "'\n";
        ++exports;
    }
    here.write("routines.toml", manifest);
    const Ran ran = here.podlift({"lift", GetParam(), "-o", "port"});
    ASSERT_EQ(ran.status, 0) << ran.output;
    ASSERT_GT(exports, 80);
    for (const auto& routine : ran.report["routines"]) EXPECT_GT(routine["instructions"], 0) << routine["name"];
    ASSERT_FALSE(ran.report["traps"].empty());
    for (const auto& trap : ran.report["traps"]) {
        const std::string what = trap["what"];
        EXPECT_THAT(what, ::testing::MatchesRegex(
                              "(the import |unknown pointer: |unsupported instruction: .*(xmm|mxcsr|fence|xgetbv)).*"));
        EXPECT_THAT(ran.output, HasSubstr(what));
    }

    if (wants_long_tests()) return expect_clean_build(here, "g++");
    std::string whole = "#include \"port.cpp\"\n";
    for (const auto& file : std::filesystem::directory_iterator(here / "port/routines"))
        whole += "#include \"" + file.path().string() + "\"\n";
    here.write("whole.cpp", whole);
    const Ran checked =
        here.run({"clang++-19", "-std=c++20", "-Wall", "-Wextra", "-Werror", "-fsyntax-only", "-Iport", "whole.cpp"});
    EXPECT_EQ(checked.status, 0) << checked.output.substr(0, 2000);
}

INSTANTIATE_TEST_SUITE_P(Libraries, EveryExport, ::testing::Values(zlib_dll, libgcc_dll));

} // namespace
} // namespace podlift::testing
