#include <gmock/gmock.h>

#include <filesystem>
#include <string>

#include "tests/support/guest.hpp"

// No output replaces an input or a person's work.
namespace podlift::testing {
namespace {

namespace fs = std::filesystem;
using ::testing::HasSubstr;
using ::testing::Not;

class Outputs : public ::testing::Test {
protected:
    Outputs() {
        write_guest(here,
                    {{"a", "add eax, edx | ret", "reg.eax = word()"}, {"b", "inc eax | ret", "reg.eax = word()"}});
        fs::copy(here / "guest.exe", here / "new.exe");
    }

    Ran podlift(Words words) const {
        words.insert(words.begin(), podlift_program());
        return here.run(words);
    }

    void expect_kept(const std::string& file, const Words& command,
                     const std::string& reason = "would overwrite") const {
        SCOPED_TRACE(::testing::PrintToString(command));
        const std::string before = here.read(file);
        const Ran ran = podlift(command);
        EXPECT_EQ(ran.status, 2);
        EXPECT_THAT(ran.output, HasSubstr(reason));
        EXPECT_TRUE(here.read(file) == before);
    }

    Workspace here;
};

TEST_F(Outputs, NoCommandWritesOverItsBinaryOrManifest) {
    for (const char* command : {"fuzz", "run", "inspect", "mutate", "depends", "cycles", "bench"}) {
        for (const char* input : {"guest.exe", "routines.toml"})
            expect_kept(input, {command, "guest.exe", "--json", input});
    }
    expect_kept("guest.exe", {"fuzz", "guest.exe", "--html", "guest.exe"});
    expect_kept("guest.exe", {"fuzz", "guest.exe", "--out", "guest.exe"});
    expect_kept("routines.toml", {"fuzz", "guest.exe", "--junit", "routines.toml"});
    expect_kept("new.exe", {"match", "guest.exe", "new.exe", "-o", "new.exe", "--force"});
    here.write("list.txt", "401000 a\n");
    for (const char* input : {"guest.exe", "list.txt"})
        expect_kept(input, {"init", "guest.exe", "--symbols", "list.txt", "-o", input, "--force"});
}

TEST_F(Outputs, AnInputIsKnownByAnyPathOrLink) {
    fs::create_symlink("guest.exe", here / "soft");
    fs::create_hard_link(here / "guest.exe", here / "hard");
    fs::create_directory_symlink(".", here / "loop");
    for (const std::string path : {"soft", "hard", "loop/guest.exe", "missing/../guest.exe", "missing/../soft"})
        expect_kept("guest.exe", {"inspect", "guest.exe", "--json", path});
}

TEST_F(Outputs, FilesThatOtherInputsNameAreInputsToo) {
    here.edit("routines.toml", "cases = 100", "lua = ['shared.lua']");
    here.write("routines.toml", here.read("routines.toml") + "hand_port = 'hand/b.c'\n");
    here.write("shared.lua", "-- A library.\n");
    here.write("hand/b.c", "#include \"table.inc\"\n");
    here.write("hand/table.inc", "// A table.\n");
    here.write("routines.learned.toml", "format = 1\n");
    here.write("case.json", R"({"routine": "a"})");
    ASSERT_EQ(podlift({"lift", "guest.exe", "-o", "port"}).status, 0);
    for (const char* input : {"shared.lua", "hand/b.c", "hand/table.inc", "routines.learned.toml", "case.json",
                              "port/image.cpp", "port/routines/a.cpp", "port/CMakeLists.txt"})
        expect_kept(input, {"run", "guest.exe", "--port", "port", "--case", "case.json", "--json", input});
}

TEST_F(Outputs, AFileInAnOutputFolderReplacesNoInput) {
    fs::create_directory(here / "out");
    fs::create_symlink("../guest.exe", here / "out/image.cpp");
    fs::create_symlink("../routines.toml", here / "out/b.jsonl");
    expect_kept("guest.exe", {"lift", "guest.exe", "-o", "out", "--force"});
    expect_kept("routines.toml", {"export", "guest.exe", "-o", "out", "--force"});
    EXPECT_FALSE(exists(here / "out/a.jsonl"));
    EXPECT_FALSE(exists(here / "out/port.cpp"));
}

TEST_F(Outputs, TwoOutputsNeverShareAFile) {
    fs::create_symlink("report", here / "link");
    for (const Words& command : {Words{"depends", "guest.exe", "--json", "report", "--html", "link"},
                                 Words{"lift", "guest.exe", "-o", "report", "--json", "report"},
                                 Words{"lift", "guest.exe", "-o", "report", "--json", "report/port.cpp"},
                                 Words{"export", "guest.exe", "-o", "report", "--json", "report/a.jsonl"}}) {
        EXPECT_THAT(podlift(command).output, HasSubstr("would overwrite one another"));
        EXPECT_FALSE(exists(here / "report"));
    }
    EXPECT_EQ(podlift({"cycles", "guest.exe", "--json", "/dev/null", "--html", "/dev/null"}).status, 0);
}

TEST_F(Outputs, WhatCannotBeWrittenIsFoundBeforeTheWork) {
    here.write("locked.json", "old");
    fs::permissions(here / "locked.json", fs::perms::owner_read);
    fs::create_directory(here / "locked");
    fs::permissions(here / "locked", fs::perms::owner_read | fs::perms::owner_exec);
    for (const std::string& path :
         Words{"locked.json", "locked/new/r.json", ".", "new/", "guest.exe/r.json", std::string(300, 'x')}) {
        const Ran ran = podlift({"inspect", "guest.exe", "--json", path});
        EXPECT_EQ(ran.status, 2);
        EXPECT_THAT(ran.output, ::testing::StartsWith("podlift: " + path + ": cannot write"));
    }
    EXPECT_EQ(here.read("locked.json"), "old");
    EXPECT_THAT(podlift({"fuzz", "guest.exe", "--out", "locked"}).output, HasSubstr("is read-only"));
}

TEST_F(Outputs, MatchReplacesOnlyWhatItWroteItself) {
    // The bytes are `add eax, edx` and `ret`.
    for (const char* build : {"guest.exe", "new.exe"}) here.write(build, "\x01\xd0\xc3");
    here.write("routines.toml",
               "[binary]\nformat = 'raw'\nbase = 0x401000\ncases = 100\n[routine.a]\naddress = 0x401000\n");
    const Words match{"match", "guest.exe", "new.exe", "-o", "new.toml"};
    here.write("new.toml", "# A week of corrections.\n");
    expect_kept("new.toml", match, "--force");
    EXPECT_THAT(podlift({"match", "guest.exe", "new.exe", "-o", "new.toml", "--force"}).output, HasSubstr("Wrote"));

    here.edit("routines.toml", "cases = 100", "cases = 200");
    EXPECT_THAT(podlift(match).output, HasSubstr("Wrote"));
    const std::string written = here.read("new.toml");
    EXPECT_THAT(written, HasSubstr("cases = 200"));
    for (int time = 0; time < 2; ++time)
        EXPECT_THAT(podlift({"match", "new.exe", "guest.exe", "-m", "new.toml", "-o", "back.toml"}).output,
                    HasSubstr("Wrote"));

    here.edit("new.toml", "cases = 200", "cases = 300");
    expect_kept("new.toml", match, "--force");
    here.write("new.toml", written + "# Mine.\n");
    expect_kept("new.toml", match, "--force");
}

TEST_F(Outputs, ExportReplacesOnlyWhatItWroteItself) {
    const Words command{"export", "guest.exe", "--cases", "3", "-o", "fixtures"};
    ASSERT_EQ(podlift({"export", "guest.exe", "--cases", "2", "-o", "fixtures"}).status, 0);
    EXPECT_EQ(podlift(command).status, 0);
    const std::string written = here.read("fixtures/b.jsonl");
    EXPECT_THAT(written, HasSubstr(R"("cases":3)"));

    const std::string cut_short = written.substr(0, written.rfind('\n', written.size() - 2) + 1);
    const std::string recorded = R"({"fixture":1,"routine":"b","source":"a real Pentium"})";
    for (const std::string& text : {cut_short, recorded, here.read("fixtures/a.jsonl")}) {
        here.write("fixtures/b.jsonl", text);
        expect_kept("fixtures/b.jsonl", command, "--force");
    }
    here.write("fixtures/b.jsonl", written);
    here.edit("fixtures/b.jsonl", R"("ebx":"0x)", R"("ebx":"0x0)");
    expect_kept("fixtures/b.jsonl", command, "--force");
    EXPECT_EQ(podlift({"export", "guest.exe", "--cases", "3", "-o", "fixtures", "--force"}).status, 0);
    EXPECT_EQ(here.read("fixtures/b.jsonl"), written);

    expect_kept("fixtures/a.jsonl", {"replay", "guest.exe", "--json", "fixtures/a.jsonl", "fixtures/b.jsonl"});
}

TEST_F(Outputs, ForcedLiftKeepsEveryEditedFile) {
    for (const std::string number : {"1", "2"}) {
        ASSERT_EQ(podlift({"lift", "guest.exe", "-o", "port"}).status, 0);
        here.write("port/routines/a.cpp", "// Removed " + number);
        here.write("port/routines/b.cpp", "// Replaced " + number);
        const Ran ran = podlift({"lift", "guest.exe", "-o", "port", "-r", "b", "--force"});
        EXPECT_THAT(ran.output, HasSubstr("port/.podlift-saved/" + number + "/routines/a.cpp"));
    }
    for (const std::string number : {"1", "2"}) {
        EXPECT_EQ(here.read("port/.podlift-saved/" + number + "/routines/a.cpp"), "// Removed " + number);
        EXPECT_EQ(here.read("port/.podlift-saved/" + number + "/routines/b.cpp"), "// Replaced " + number);
    }
    EXPECT_FALSE(exists(here / "port/routines/a.cpp"));
    EXPECT_FALSE(exists(here / "port/.podlift-saved/1/port.cpp"));
}

TEST_F(Outputs, GitSeesAllOfAPortButTheBinarysData) {
    here.write("port/.gitignore", "# These files derive from the binary, and share its licence.\n*\n");
    here.write("port/main.cpp", "int main() {}\n");
    here.write("port/image.cpp", "// Edited.\n");
    EXPECT_THAT(podlift({"lift", "guest.exe", "-o", "port", "--force"}).output, HasSubstr(".gitignore hides it"));
    ASSERT_EQ(here.run({"git", "init", "-q"}).status, 0);
    EXPECT_EQ(here.run({"git", "ls-files", "--others", "--ignored", "--exclude-per-directory=.gitignore"}).output,
              "port/.podlift-saved/1/image.cpp\nport/image.cpp\n");

    here.write("port/.gitignore", "*.o\n");
    EXPECT_THAT(podlift({"lift", "guest.exe", "-o", "port"}).output, Not(HasSubstr(".gitignore hides it")));
    EXPECT_EQ(here.read("port/.gitignore"), "*.o\n");
}

TEST_F(Outputs, AFailedWriteToStandardOutputIsAnError) {
    // The pipe has lost its only reader before podlift starts.
    for (const std::string script :
         {R"("$0" --version >/dev/full)", R"("$0" fuzz --help >/dev/full)", R"("$0" inspect guest.exe >&-)",
          R"(mkfifo pipe; exec 3<>pipe 4>pipe 3<&-; "$0" inspect guest.exe --json saved.json >&4)"}) {
        const Ran ran = here.run({"bash", "-c", script, podlift_program()});
        EXPECT_EQ(ran.status, 2) << script;
        EXPECT_THAT(ran.output, HasSubstr("standard output: cannot write"));
    }
    EXPECT_TRUE(exists(here / "saved.json"));
}

} // namespace
} // namespace podlift::testing
