// The names of a port, of its files and of the folder that it lies in.

#include <gmock/gmock.h>
#include <boost/algorithm/string/case_conv.hpp>

#include <chrono>
#include <filesystem>
#include <regex>
#include <set>
#include <string>
#include <vector>

#include "tests/cli/folder/building.hpp"
#include "tests/support/guest.hpp"

namespace podlift::testing {
namespace {

namespace fs = std::filesystem;

using ::testing::HasSubstr;
using ::testing::Not;

constexpr auto two_ports_project = R"(cmake_minimum_required(VERSION 3.16)
project(both CXX)
add_subdirectory(first)
add_subdirectory(second)
add_library(plugin SHARED plugin.cpp)
target_link_libraries(plugin PRIVATE first second)
target_compile_options(plugin PRIVATE -O2)
add_executable(both both.cpp)
target_link_libraries(both PRIVATE plugin)
)";

// Only the first port has memory at 0x401000, and the optimiser must not take that for granted in the second.
constexpr auto plugin = R"(
#include <cstdio>

#include "first.hpp"
#include "second/port.hpp"
#include "second/runtime/process.hpp"

void use_both() {
    podlift::Process one(first::program, first::image), other(second::program, second::image);
    one.call(first::value);
    other.call(second::value);
    std::printf("%u %u\n", one.cpu.eax, other.cpu.eax);
    try {
        std::printf("%u\n", other.memory.u32(0x401000).load());
    } catch (const podlift::Outcome& outcome) {
        std::puts(name_of(outcome.reason));
    }
})";

class Names : public ::testing::Test {
protected:
    // Its one routine returns a byte of its own image.
    Ran lift(const std::string& name, const std::string& folder, const std::string& base = "0x401000",
             char value = 7) const {
        here.write("code.bin", std::string("\xe8\0\0\0\0\x58\x0f\xb6\x40\x06\xc3", 11) + value);
        here.write("routines.toml",
                   "[binary]\nformat = 'raw'\nbase = " + base + "\n[routine.value]\naddress = " + base + "\n");
        return here.podlift({"lift", "code.bin", "--name=" + name, "-o", folder});
    }

    std::string commands_under_add_subdirectory(const Words& options) const {
        Words command{"cmake", "-S", ".", "-B", "out", "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON"};
        command.insert(command.end(), options.begin(), options.end());
        EXPECT_TRUE(succeeds(here.run(command)));
        return here.read("out/compile_commands.json");
    }

    Workspace here;
};

TEST_F(Names, TwoPortsLinkIntoOneSharedLibraryUnderAnAwkwardPath) {
    // The quick build of the tests puts paths into #include lines, which can hold no quotes.
    const std::string project = wants_long_tests() ? "Game [1997] (it's \"*new*\"?)" : "Game [1997] (it's *new*?)";
    ASSERT_TRUE(succeeds(lift("first", project + "/first")));
    ASSERT_TRUE(succeeds(lift("second", project + "/second", "0x801000", 9)));
    // g++ takes two headers of one text and one time for the same file.
    for (const auto& file : fs::recursive_directory_iterator(here / project / "second"))
        fs::last_write_time(file, fs::last_write_time(file) - std::chrono::hours(1));
    for (const char* port : {"/first", "/second"}) here.write(project + port + "/main.cpp", "int main() {}\n");
    here.write(project + "/CMakeLists.txt", two_ports_project);
    here.write(project + "/plugin.cpp", plugin);
    here.write(project + "/both.cpp", "void use_both();\nint main() { use_both(); }\n");
    ASSERT_TRUE(builds(here, project));
    EXPECT_EQ(here.run({"out/both"}).output, "7 9\nmemory access\n");
}

TEST_F(Names, PortsWithDifferentRuntimesDoNotLink) {
    ASSERT_TRUE(succeeds(lift("first", "first")));
    // This podlift is installed with a runtime of its own.
    fs::create_directories(here / "other/share/podlift");
    fs::copy(podlift_program(), here / "other/podlift");
    for (const char* folder : {"runtime", "x87"})
        fs::copy(source_dir() / folder, here / "other/share/podlift" / folder, fs::copy_options::recursive);
    here.write("other/share/podlift/runtime/types.hpp", here.read(source_dir() / "runtime/types.hpp") + "// Newer.\n");
    ASSERT_TRUE(succeeds(here.run({"other/podlift", "lift", "code.bin", "--name", "second", "-o", "second"})));

    // Of each port.cpp, only the last lines matter here.
    const Ran linked = here.run({"bash", "-ec", R"(
        for port in first second; do
            tail -n 2 $port/port.cpp > $port.cpp
            g++ -c $port.cpp $port/runtime/version.cpp
            ar rc $port.a version.o
        done
        g++ -shared first.o first.a
        g++ -shared first.o second.o first.a second.a)"});
    EXPECT_THAT(linked.output, HasSubstr("multiple definition of `podlift_ports_have_different_runtimes"));
}

TEST_F(Names, APortIsOptimisedUnlessItsProjectSaysOtherwise) {
    ASSERT_TRUE(succeeds(lift("port", "port")));
    here.write("CMakeLists.txt", "cmake_minimum_required(VERSION 3.16)\nproject(game CXX)\nadd_subdirectory(port)\n");
    EXPECT_THAT(commands_under_add_subdirectory({}), HasSubstr(" -O2 "));
    EXPECT_THAT(commands_under_add_subdirectory({"-DCMAKE_CXX_FLAGS=-O1"}), Not(HasSubstr(" -O2 ")));
    EXPECT_THAT(commands_under_add_subdirectory({"-DCMAKE_CXX_FLAGS=", "-DCMAKE_BUILD_TYPE=Debug"}),
                Not(HasSubstr(" -O2 ")));
}

TEST_F(Names, ABadNameIsRefusedBeforeAnythingIsWritten) {
    for (const char* name :
         {"my-port", "3d", "a b", "a)\nmessage(x", "../up", "a__b", "_a", "class", "std", "podlift", "main", "Port",
          "time", "install", "fn", "aux", "COM1", "NULL", "a_name_that_goes_on_for_much_too_long"}) {
        const Ran ran = lift(name, "port");
        EXPECT_EQ(ran.status, 2) << name;
        EXPECT_THAT(ran.output, HasSubstr("a port cannot be called"));
    }
    EXPECT_FALSE(exists(here / "port"));
}

TEST_F(Names, WindowsAndMacOSCanHoldEveryFile) {
    const std::string long_name(100, 'x');
    const Words names{"aux",  "Con",  "nul",  "com1",          "Lpt9",         "prn",
                      "Draw", "draw", "dRaw", long_name + "a", long_name + "b"};
    std::vector<GuestRoutine> routines;
    for (const std::string& name : names) routines.push_back({name, "ret"});
    write_guest(here, routines);
    ASSERT_TRUE(succeeds(here.podlift({"lift", "guest.exe", "-o", "port"})));

    std::set<std::string> files;
    for (const auto& file : fs::directory_iterator(here / "port/routines")) {
        const std::string name = boost::to_lower_copy(file.path().filename().string());
        EXPECT_FALSE(std::regex_match(name, std::regex(R"((con|prn|aux|nul|com\d|lpt\d)\..*)"))) << name;
        EXPECT_LT(name.size(), 60U);
        files.insert(name);
    }
    EXPECT_EQ(files.size(), names.size());
}

} // namespace
} // namespace podlift::testing
