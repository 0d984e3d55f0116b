#include <gmock/gmock.h>

#include <regex>
#include <sstream>
#include <string>

#include "tests/cli/folder/building.hpp"
#include "tests/cli/folder/wine.hpp"

namespace podlift::testing {
namespace {

// A block that starts with a file's name in a comment is that file. The shell's blocks are run, in order.
TEST(PortsPage, ItsExamplesPrintWhatItSays) {
    const Workspace here;
    std::istringstream page(here.read(source_dir() / "docs/ports.md"));
    std::string script = "set -e\nPATH=$0:$PATH\n";
    for (std::string fence; std::getline(page, fence);) {
        if (!fence.starts_with("```")) continue;
        std::string block;
        for (std::string line; std::getline(page, line) && line != "```";) block += line + "\n";
        std::smatch file;
        if (fence == "```sh") {
            script += std::regex_replace(block, std::regex("(.*)# prints (.*)"),
                                         "$1 >printed 2>errors || cat errors; cat printed; grep -q '^$2' printed");
        } else if (std::regex_search(block, file, std::regex(R"(^(?:#|//) (\S+)\n)"))) {
            here.write(file[1], block);
        }
    }
    Words environment = wine().environment();
    if (!wants_long_tests()) {
        script = std::regex_replace(script, std::regex("cmake -S port"),
                                    "$& -G Ninja -DCMAKE_UNITY_BUILD=ON -DCMAKE_UNITY_BUILD_BATCH_SIZE=0");
        environment.insert(environment.end(), {"CXXFLAGS=-O0", "PODLIFT_UNITY_BUILD=1"});
    }
    ASSERT_THAT(script, ::testing::AllOf(::testing::HasSubstr("wine "), ::testing::HasSubstr("grep -q")));
    EXPECT_TRUE(succeeds(here.run({"bash", "-c", script, build_dir()}, environment)));
}

} // namespace
} // namespace podlift::testing
