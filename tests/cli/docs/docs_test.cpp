#include <gmock/gmock.h>

#include <regex>

#include "tests/support/podlift.hpp"

namespace podlift::testing {
namespace {

class Page : public ::testing::TestWithParam<const char*> {};

// Each command must succeed, unless it says `# exits with N`. Those that build the project are how this test got here.
TEST_P(Page, ItsCommandsRun) {
    const Workspace here;
    std::istringstream page(here.read(source_dir() / GetParam()));
    std::string script = "set -e\nPATH=$0:$PATH\n";
    bool in_commands = false;
    for (std::string line; std::getline(page, line);) {
        if (line.starts_with("```")) in_commands = line == "```sh";
        if (!in_commands || line.starts_with("```") || line.starts_with("scripts/")) continue;
        script += std::regex_replace(line, std::regex("# exits with ([0-9]+)"), "&& exit 9 || test $$? = $1") + "\n";
    }
    ASSERT_THAT(script, ::testing::HasSubstr("podlift fuzz"));
    const Ran ran = here.run({"bash", "-xc", script, build_dir()});
    EXPECT_EQ(ran.status, 0) << ran.output;
}

INSTANTIATE_TEST_SUITE_P(Docs, Page, ::testing::Values("README.md", "docs/tutorial.md"));

TEST(Docs, EveryLinkLeadsToAFile) {
    const Workspace here;
    std::vector<std::filesystem::path> pages{source_dir() / "README.md"};
    for (const auto& file : std::filesystem::directory_iterator(source_dir() / "docs")) pages.push_back(file);
    const std::regex link(R"(\]\(([^)#:]+\.(md|png))[)#])");
    int links = 0;
    for (const auto& page : pages) {
        const std::string text = page.extension() == ".md" ? here.read(page) : "";
        for (std::sregex_iterator found(text.begin(), text.end(), link), end; found != end; ++found, ++links) {
            EXPECT_TRUE(exists(page.parent_path() / found->str(1))) << page << " links to " << found->str(1);
        }
    }
    EXPECT_GT(links, 20);
}

} // namespace
} // namespace podlift::testing
