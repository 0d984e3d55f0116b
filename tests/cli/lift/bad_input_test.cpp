#include <gmock/gmock.h>

#include <algorithm>

#include "tests/support/guest.hpp"

namespace podlift::testing {
namespace {

using ::testing::HasSubstr;

class BadInput : public ::testing::Test {
protected:
    BadInput() { write_guest(here, {{"first", "inc eax | ret"}, {"second", "dec eax | ret"}}); }

    void expect_refusal(const Words& arguments, const Words& phrases) const {
        const Ran ran = here.podlift(arguments);
        EXPECT_EQ(ran.status, 2) << ran.output;
        EXPECT_EQ(std::ranges::count(ran.output, '\n'), 1) << ran.output;
        for (const std::string& phrase : phrases) EXPECT_THAT(ran.output, HasSubstr(phrase));
    }

    Workspace here;
};

TEST_F(BadInput, Binaries) {
    here.write("short.exe", here.read("guest.exe").substr(0, 0x1000));
    here.write("notes.txt", "nothing to run");
    expect_refusal({"fuzz", "missing.exe"}, {"missing.exe", "No such file"});
    expect_refusal({"fuzz", "short.exe"}, {"short.exe", "truncated"});
    expect_refusal({"fuzz", "notes.txt"}, {"notes.txt", "PE"});
    expect_refusal({"fuzz", t32_exe.parent_path() / "t64.exe"}, {"t64.exe", "64-bit"});
    expect_refusal({"fuzz", podlift_program()}, {"64-bit"});
}

TEST_F(BadInput, Manifests) {
    here.write("broken.toml", "[routine.first]\naddress = \n");
    here.write("typo.toml", "[routine.first]\naddress = 0x401000\ncase = 5\n");
    expect_refusal({"fuzz", "guest.exe", "-m", "missing.toml"}, {"missing.toml"});
    expect_refusal({"fuzz", "guest.exe", "-m", "broken.toml"}, {"broken.toml:2"});
    expect_refusal({"fuzz", "guest.exe", "-m", "typo.toml"}, {"typo.toml:3", "'case'", "'cases'"});
    expect_refusal({"fuzz", "guest.exe", "-r", "frist"}, {"routines.toml", "'frist'", "'first'"});
}

TEST_F(BadInput, Usage) {
    expect_refusal({"fuzzle", "guest.exe"}, {"'fuzzle'"});
    expect_refusal({"fuzz"}, {"BINARY"});
    expect_refusal({"fuzz", "guest.exe", "--cases", "many"}, {"--cases", "'many'"});
    expect_refusal({"fuzz", "guest.exe", "--oracle", "qemu"}, {"'qemu'", "unicorn, native"});
    expect_refusal({"fuzz", "guest.exe", "--colour"}, {"--colour"});
    expect_refusal({"fuzz", "guest.exe", "--port", "nowhere"}, {"nowhere", "not a port"});
    expect_refusal({"lift", "guest.exe"}, {"--output"});
    expect_refusal({"lift", "guest.exe", "-o", "port", "--cpu", "p55c"}, {"--cpu needs --cycles"});
    expect_refusal({"fuzz", "guest.exe", "--shard", "5/4"}, {"--shard", "'5'"});
    expect_refusal({"match", "guest.exe", "guest.exe", "--address", "0x401000"}, {"--address"});
    expect_refusal({"bisect", "guest.exe", "--case", "guest.asm"}, {"guest.asm"});
}

TEST_F(BadInput, AMissingCompilerIsToldOnce) {
    const Ran ran = here.podlift({"fuzz", "guest.exe"}, {"CXX=no-such-compiler"});
    EXPECT_EQ(ran.status, 3);
    EXPECT_EQ(ran.verdict("second"), "error");
    EXPECT_THAT(ran.output, HasSubstr("install g++"));
    EXPECT_EQ(ran.output.find("no-such-compiler"), ran.output.rfind("no-such-compiler"));
}

TEST_F(BadInput, LiftKeepsEditedFilesUnlessForced) {
    ASSERT_EQ(here.podlift({"lift", "guest.exe", "-o", "port"}).status, 0);
    const std::string original = here.read("port/routines/first.cpp");
    EXPECT_EQ(here.podlift({"lift", "guest.exe", "-o", "port"}).status, 0);

    here.write("port/routines/first.cpp", original + "// mine\n");
    expect_refusal({"lift", "guest.exe", "-o", "port", "-r", "second"}, {"port/routines/first.cpp", "--force"});
    EXPECT_EQ(here.read("port/routines/first.cpp"), original + "// mine\n");
    EXPECT_THAT(here.read("port/port.hpp"), HasSubstr("void first("));

    EXPECT_EQ(here.podlift({"lift", "guest.exe", "-o", "port", "--force"}).status, 0);
    EXPECT_EQ(here.read("port/routines/first.cpp"), original);
}

TEST_F(BadInput, AReportThatCannotBeWrittenLeavesTheOldOneWhole) {
    here.write("old.json", "the old report");
    const Ran ran =
        here.run({"sh", "-c", R"(trap '' XFSZ; ulimit -f 0; exec "$0" run guest.exe --engine unicorn --json old.json)",
                  podlift_program()});
    EXPECT_EQ(ran.status, 2);
    EXPECT_THAT(ran.output, HasSubstr("old.json: cannot write"));
    EXPECT_EQ(here.read("old.json"), "the old report");
}

TEST_F(BadInput, AnyNameStaysText) {
    std::string manifest = "[globals]\nclass = 0x4f0000\n\"eax\" = 0x4f0004\n";
    const Words names{"@G_Line@8",         "?NPM_clipTri@@YAJPAU", "class",      "eax", "main", "a/../../b",
                      "quote\\\" */ \\\\", "two\\nlines",          "caf\\u00e9", "9",   "port", "errno"};
    std::vector<GuestRoutine> routines;
    for (std::size_t i = 0; i < names.size(); ++i) {
        routines.push_back(
            {"routine" + std::to_string(i), "mov eax, [0x4f0000] | mov [0x4f0004], eax | " +
                                                (i == 0 ? "ret" : "jmp routine" + std::to_string(i - 1))});
        manifest += "[routine.\"" + names[i] +
                    "\"]\ninputs = ''\ncases = 5\naddress = " + std::to_string(0x401000 + guest_spacing * i) + "\n";
    }
    write_guest(here, routines);
    here.write("routines.toml", manifest);
    const Ran ran = here.podlift({"fuzz", "guest.exe"});
    EXPECT_EQ(ran.status, 0) << ran.output;
    EXPECT_EQ(ran.verdict("two\nlines"), "match");
    ASSERT_EQ(here.podlift({"lift", "guest.exe", "-o", "port"}).status, 0);
    const std::filesystem::directory_iterator files(here / "port/routines");
    EXPECT_EQ(std::distance(begin(files), end(files)), names.size());
}

TEST(Lua, AnEndlessPatternMatchIsStopped) {
    if (!wants_long_tests()) GTEST_SKIP() << "it takes the limit's 20 seconds";
    const Workspace here;
    write_guest(here, {{"first", "ret", "(('a'):rep(60)):find(('a*'):rep(30) .. 'b')"}});
    EXPECT_THAT(here.podlift({"fuzz", "guest.exe", "--jobs", "1"}).output,
                HasSubstr("routines.toml:5: Lua is over its limit of 20 seconds"));
}

} // namespace
} // namespace podlift::testing
