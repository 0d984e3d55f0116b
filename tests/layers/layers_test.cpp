#include <gmock/gmock.h>

#include <map>
#include <regex>
#include <set>

#include "support/files.hpp"
#include "tests/support/paths.hpp"

namespace podlift::testing {
namespace {

namespace fs = std::filesystem;
using Graph = std::map<std::string, std::set<std::string>>;

// The product's C++, by its path in the project.
std::map<fs::path, std::string> product_sources() {
    std::map<fs::path, std::string> sources;
    for (const char* top : {"x87", "runtime", "support", "lifter", "harness", "cli"}) {
        for (const fs::path& file : fs::recursive_directory_iterator(source_dir() / top)) {
            if (file.extension() == ".cpp" || file.extension() == ".hpp")
                sources[file.lexically_relative(source_dir())] = read_file(file);
        }
    }
    return sources;
}

std::set<std::string> folders_in_circles(const Graph& includes) {
    std::set<std::string> found;
    for (const auto& [folder, direct] : includes) {
        std::set<std::string> reached;
        for (std::vector<std::string> waiting(direct.begin(), direct.end()); !waiting.empty();) {
            const std::string next = waiting.back();
            waiting.pop_back();
            if (!reached.insert(next).second || !includes.contains(next)) continue;
            waiting.insert(waiting.end(), includes.at(next).begin(), includes.at(next).end());
        }
        if (reached.contains(folder)) found.insert(folder);
    }
    return found;
}

// CMake keeps the layers apart. This also covers the folders within one layer.
TEST(Layers, NoFoldersIncludeOneAnotherInACircle) {
    const std::regex include("\n#include \"([^\"]*)/[^\"]*\"");
    Graph includes;
    for (const auto& [file, text] : product_sources()) {
        // What a port is built with keeps its paths, since people's edited routines include them.
        if (*file.begin() == "x87" || *file.begin() == "runtime") continue;
        for (std::sregex_iterator found(text.begin(), text.end(), include), end; found != end; ++found) {
            if (file.parent_path() != found->str(1)) includes[file.parent_path()].insert(found->str(1));
        }
    }
    EXPECT_THAT(folders_in_circles(includes), ::testing::IsEmpty());

    includes["support"].insert("cli");
    EXPECT_THAT(folders_in_circles(includes), ::testing::Contains("harness/engines"));
}

// Zydis's headers are on the system's path, so linking it privately does not keep it out of the other folders.
TEST(Layers, OnlyTheSourcesOfIsaKnowZydis) {
    const std::regex zydis("zydis|zyan|zycore", std::regex::icase), included("#include [^\n]*zydis", std::regex::icase);
    std::set<std::string> users;
    for (const auto& [file, text] : product_sources()) {
        const bool is_in_isa = file.parent_path() == "lifter/isa";
        if (is_in_isa && file.extension() == ".cpp") continue;
        if (std::regex_search(text, is_in_isa ? included : zydis)) users.insert(file);
    }
    EXPECT_THAT(users, ::testing::ElementsAre("lifter/isa/zydis.hpp"));
}

} // namespace
} // namespace podlift::testing
