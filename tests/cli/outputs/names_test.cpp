#include <fmt/format.h>
#include <gmock/gmock.h>
#include <boost/algorithm/string/case_conv.hpp>

#include <filesystem>
#include <set>
#include <string>

#include "tests/support/guest.hpp"

namespace podlift::testing {
namespace {

namespace fs = std::filesystem;
using ::testing::HasSubstr;
using ::testing::Not;

// Each name as TOML spells it.
const Words awkward_names{"Рисовать",
                          "Очистить",
                          "Draw",
                          "draw",
                          std::string(300, 'l') + "1",
                          std::string(300, 'l') + "2",
                          R"(\u001b[31mred\r\u009b)"};

class AwkwardNames : public ::testing::Test {
protected:
    AwkwardNames() {
        std::vector<GuestRoutine> routines;
        for (std::size_t i = 0; i < awkward_names.size(); ++i)
            routines.push_back({fmt::format("name{}", i), "lea eax, [eax + 0x1234] | ret", "reg.eax = word()"});
        write_guest(here, routines);
        for (std::size_t i = 0; i < awkward_names.size(); ++i)
            here.edit("routines.toml", routines[i].name, '"' + awkward_names[i] + '"');
    }

    // How many there would be on a file system that ignores case.
    std::size_t count_files(const std::string& folder, const std::string& extension) const {
        std::set<std::string> names;
        for (const fs::directory_entry& entry : fs::directory_iterator(here / folder)) {
            if (entry.path().extension() == extension) names.insert(boost::to_lower_copy(entry.path().string()));
        }
        return names.size();
    }

    Workspace here;
};

TEST_F(AwkwardNames, EachRoutineHasItsOwnSourceAndFixture) {
    ASSERT_EQ(here.podlift({"lift", "guest.exe", "-o", "port"}).status, 0);
    EXPECT_EQ(count_files("port/routines", ".cpp"), awkward_names.size());
    for (const char* name : {"Draw", "draw", "Рисовать", "Очистить"})
        ASSERT_EQ(here.podlift({"export", "guest.exe", "--cases", "1", "-r", name, "-o", "fixtures"}).status, 0);
    EXPECT_EQ(count_files("fixtures", ".jsonl"), 4);
    EXPECT_TRUE(exists(here / "fixtures/draw.jsonl"));
}

TEST_F(AwkwardNames, EachRoutineHasItsOwnSavedCase) {
    ASSERT_EQ(here.podlift({"lift", "guest.exe", "-o", "port", "-r", "Draw", "-r", "draw"}).status, 0);
    for (const fs::directory_entry& file : fs::directory_iterator(here / "port/routines"))
        here.edit(file.path(), "0x1234;", "0x9999;");
    const Ran ran =
        here.podlift({"fuzz", "guest.exe", "--port", "port", "-r", "Draw", "-r", "draw", "--jobs", "1", "--no-shrink"});
    EXPECT_EQ(ran.status, 1) << ran.output;
    EXPECT_EQ(count_files("podlift-out", ".json"), 2);
    EXPECT_EQ(ran.routine("draw")["mismatch"]["case"], "podlift-out/draw-seed1-case0.json");
}

TEST_F(AwkwardNames, FixturesOfOneNameHaveTheirOwnSavedCases) {
    for (const std::string folder : {"1", "2", "3"}) {
        here.write(folder + "/same.jsonl", R"({"fixture": 1, "routine": "draw"})"
                                           "\n"
                                           R"({"registers": {"eax": )" +
                                               folder + R"(}, "results": [{"registers": {"eax": 0}}]})");
    }
    for (int time = 0; time < 2; ++time) {
        EXPECT_EQ(here.podlift({"replay", "guest.exe", "1", "2", "--engine", "unicorn"}).status, 1);
        EXPECT_EQ(here.podlift({"replay", "guest.exe", "3", "--engine", "unicorn"}).status, 1);
        EXPECT_EQ(count_files("podlift-out", ".json"), 3);
    }
    EXPECT_TRUE(exists(here / "podlift-out/same-line2.json"));
}

TEST_F(AwkwardNames, ControlCharactersDoNotReachTheTerminal) {
    for (const Ran& ran : {here.podlift({"run", "guest.exe", "--engine", "unicorn"}),
                           here.podlift({"run", "guest.exe", "-r", "\x1b[31mred\r"})}) {
        EXPECT_THAT(ran.output, HasSubstr(R"(\x1b[31mred\x0d\x9b)"));
        EXPECT_THAT(ran.output, Not(HasSubstr("\x1b")));
    }
}

TEST_F(AwkwardNames, BracketsInAPortsPathAreNoPattern) {
    ASSERT_EQ(here.podlift({"lift", "guest.exe", "-r", "draw", "-o", "port [v2]"}).status, 0);
    const Ran ran = here.run({"cmake", "-S", "port [v2]", "-B", "build", "-DCMAKE_EXPORT_COMPILE_COMMANDS=1"});
    ASSERT_EQ(ran.status, 0) << ran.output;
    EXPECT_THAT(here.read("build/compile_commands.json"), HasSubstr("routines/draw.cpp"));
}

} // namespace
} // namespace podlift::testing
