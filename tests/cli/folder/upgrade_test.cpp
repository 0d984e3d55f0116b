#include <gmock/gmock.h>

#include <filesystem>
#include <map>
#include <sstream>
#include <string>

#include "support/sha256.hpp"
#include "tests/cli/folder/building.hpp"
#include "tests/support/assemble.hpp"
#include "tests/support/guest.hpp"

namespace podlift::testing {
namespace {

namespace fs = std::filesystem;

using ::testing::HasSubstr;
using ::testing::Not;
using ::testing::StartsWith;

using Files = std::map<std::string, std::string>;

class Upgrade : public ::testing::Test {
protected:
    Ran upgrade(const Words& more = {}) const {
        Words command{"upgrade", "guest.exe", "--port", "port"};
        command.insert(command.end(), more.begin(), more.end());
        return here.podlift(command);
    }

    void append(const std::string& file, const std::string& text) const { here.write(file, here.read(file) + text); }

    Files files_of_port() const {
        Files files;
        for (const auto& file : fs::recursive_directory_iterator(here / "port")) {
            if (file.is_regular_file()) files[file.path().lexically_relative(here.path())] = here.read(file.path());
        }
        return files;
    }

    // Each file of the sample follows a line with its name.
    Files unpack_first_release() const {
        Files files;
        std::string name;
        std::istringstream lines(here.read(source_dir() / "tests/cli/folder/first_release_port.txt"));
        for (std::string line; std::getline(lines, line);) {
            if (line.starts_with("==== ")) {
                name = line.substr(5);
            } else if (!name.empty()) {
                files[name] += line + '\n';
            }
        }
        for (const auto& [file, text] : files) here.write(file, text);
        assemble_pe(here / "guest.exe", files.at("code.asm"));
        for (const std::string file : {"runtime/process.cpp", "x87/gone.cpp"}) {
            here.write("port/" + file, "#error of an older runtime\n");
            append("port/.podlift-files", sha256(here.read("port/" + file)) + " " + file + "\n");
        }
        return files;
    }

    void lift(const Words& more = {}, const std::string& code = "call .inner | ret | .inner: inc eax | ret") const {
        write_guest(here,
                    {{"outer", code, "reg.ecx = 0", "control_words = [0x7f]"},
                     {"reader", "mov eax, [0x4f0000] | ret", "reg.ecx = 0"},
                     {"other", "ret", "reg.ecx = 0"}},
                    "[globals]\ncounter = 0x4f0000\n");
        Words command{"lift", "guest.exe", "-o", "port"};
        command.insert(command.end(), more.begin(), more.end());
        ASSERT_TRUE(succeeds(here.podlift(command)));
    }

    void expect_refusal(const std::string& message, const Words& more = {}) const {
        const Files before = files_of_port();
        const Ran ran = upgrade(more);
        EXPECT_EQ(ran.status, 2);
        EXPECT_THAT(ran.output, HasSubstr(message));
        EXPECT_TRUE(files_of_port() == before);
    }

    Workspace here;
};

TEST_F(Upgrade, RoutinesEditedAtTheFirstReleaseStillCompileAndMatch) {
    const Files before = unpack_first_release();
    ASSERT_TRUE(succeeds(upgrade()));
    for (const char* file : {"routines/mix.cpp", "routines/choose.cpp", "routines/scale.cpp", "routines/blend.cpp",
                             "helpers.hpp", "helpers.cpp", "main.cpp"})
        EXPECT_EQ(here.read(std::string("port/") + file), before.at(std::string("port/") + file));
    EXPECT_THAT(here.read("port/CMakeLists.txt"), StartsWith(before.at("port/CMakeLists.txt")));
    EXPECT_FALSE(exists(here / "port/x87/gone.cpp"));
    EXPECT_THAT(here.read("port/port.hpp"), Not(HasSubstr("left_out")));

    const Ran fuzzed = here.podlift({"fuzz", "guest.exe", "--port", "port", "--jobs", "1", "-r", "mix", "-r", "choose",
                                     "-r", "scale", "-r", "blend"});
    EXPECT_TRUE(succeeds(fuzzed));
    EXPECT_THAT(fuzzed.output, Not(HasSubstr("podlift upgrade")));
    ASSERT_TRUE(builds(here, "port"));
    EXPECT_EQ(here.run({"out/main"}).output, "14\n");

    const Files once = files_of_port();
    ASSERT_TRUE(succeeds(upgrade()));
    EXPECT_TRUE(files_of_port() == once);
    // The edits are still known as edits.
    EXPECT_EQ(here.podlift({"lift", "guest.exe", "-o", "port"}).status, 2);
}

TEST_F(Upgrade, KeepsTheNameTheRoutinesAndTheExternalImage) {
    lift({"--name", "game", "--external-image", "-r", "outer"});
    const Files as_lifted = files_of_port();
    fs::remove(here / "port/runtime/process.cpp");
    fs::remove(here / "port/routines/outer.cpp");
    fs::rename(here / "guest.exe", here / "renamed.exe");
    here.edit("routines.toml", "[0x7f]", "[0x27f]");
    ASSERT_TRUE(succeeds(here.podlift({"upgrade", "renamed.exe", "--port", "port"})));
    EXPECT_TRUE(files_of_port() == as_lifted);

    ASSERT_TRUE(succeeds(here.podlift({"upgrade", "renamed.exe", "--port", "port", "-r", "other"})));
    EXPECT_THAT(here.read("port/routines/other.cpp"), HasSubstr("namespace game"));
}

TEST_F(Upgrade, DefinesEachFunctionOnceWhereverTheUserHasPutIt) {
    lift();
    const std::string lifted = here.read("port/routines/outer.cpp");
    const std::size_t callee = lifted.find("void sub_401006");
    here.write("port/routines/outer.cpp", lifted.substr(0, callee) + "// void sub_401006(Machine&) {}\n}\n");
    fs::remove(here / "port/routines/reader.cpp");
    here.write("port/routines/mine/all.cpp", "void port::reader(\n    podlift::Machine&)\n{}\n");
    here.write("port/backup/other.cpp", here.read("port/routines/other.cpp"));
    ASSERT_TRUE(succeeds(upgrade()));
    EXPECT_THAT(here.read("port/routines/sub_401006.cpp"), Not(HasSubstr("void outer")));
    EXPECT_FALSE(exists(here / "port/routines/outer-2.cpp"));
    EXPECT_FALSE(exists(here / "port/routines/reader.cpp"));
    EXPECT_TRUE(exists(here / "port/routines/other.cpp"));
}

TEST_F(Upgrade, FuzzNamesItAndAnEditedRuntimeIsRenewedButNotLost) {
    lift();
    const std::string as_lifted = here.read("port/runtime/image.cpp");
    append("port/runtime/image.cpp", "// Mine.\n");
    append("port/image.cpp", "// Mine too.\n");
    const Words fuzz{"fuzz", "guest.exe", "--port", "port", "-r", "other", "--jobs", "1"};
    EXPECT_THAT(here.podlift(fuzz).output, HasSubstr("podlift upgrade guest.exe --port port"));
    fs::remove(here / "port/runtime/machine.hpp");
    EXPECT_THAT(here.podlift(fuzz).output, HasSubstr("podlift upgrade guest.exe --port port"));

    EXPECT_THAT(upgrade().output, HasSubstr("kept as port/.podlift-saved/1/runtime/image.cpp"));
    EXPECT_EQ(here.read("port/.podlift-saved/1/runtime/image.cpp"), as_lifted + "// Mine.\n");
    EXPECT_EQ(here.read("port/runtime/image.cpp"), as_lifted);
    EXPECT_THAT(here.read("port/image.cpp"), HasSubstr("// Mine too."));
}

TEST_F(Upgrade, SaysWhenAnEditedRoutineLacksWhatIsNew) {
    lift();
    append("port/routines/reader.cpp", "// Edited.\n");
    EXPECT_THAT(upgrade().output, Not(HasSubstr("no longer writes")));
    append("routines.toml", "[code]\npatched = [0x401101]\n");
    EXPECT_THAT(upgrade().output, HasSubstr("reader.cpp was edited from a text that `lift` no longer writes"));
}

TEST_F(Upgrade, AnImportsNewBodyTakesThePlaceOfItsStopInAnEditedFile) {
    const std::string routine = "[routine.gzopen]\nsymbol = 'gzopen'\n";
    here.write("routines.toml", routine + "[import.malloc]\nreturns = 0\n");
    ASSERT_TRUE(succeeds(here.podlift({"lift", zlib_dll, "-o", "port"})));
    std::string edited;
    for (const auto& [file, text] : files_of_port()) {
        if (text.find("\nvoid import_malloc(") != std::string::npos) edited = file;
    }
    append(edited, "// Edited.\n");
    here.write("routines.toml", routine);
    ASSERT_TRUE(succeeds(here.podlift({"upgrade", zlib_dll, "--port", "port"})));
    EXPECT_THAT(here.read(edited), ::testing::AllOf(HasSubstr("// Edited."), Not(HasSubstr("void import_malloc("))));
    std::string all;
    for (const auto& [file, text] : files_of_port()) all += text;
    EXPECT_THAT(all, ::testing::AllOf(HasSubstr("\nvoid import_malloc("), Not(HasSubstr("the import malloc"))));
}

TEST_F(Upgrade, WritesNothingIfSomethingWouldBeLost) {
    lift();
    append("port/routines/reader.cpp", "// Edited.\n");
    const std::string manifest = here.read("routines.toml");
    here.edit("routines.toml", "counter", "renamed");
    expect_refusal("port/routines/reader.cpp: it uses 'counter'");
    here.write("routines.toml", manifest.substr(0, manifest.find("[routine.other]")));
    expect_refusal("port has other at 0x401200");
    here.write("routines.toml", "");
    expect_refusal("lists none of the routines of port");

    here.write("routines.toml", manifest);
    here.edit("port/.podlift-files", " port.cmake", " earlier.cmake");
    here.write("port/port.cmake", "# Mine.\n");
    expect_refusal("port/port.cmake: this file is yours");
    append("guest.exe", "another build");
    expect_refusal("not the binary that port was lifted from");
    fs::remove(here / "port/port.cpp");
    expect_refusal("not a port");
}

} // namespace
} // namespace podlift::testing
