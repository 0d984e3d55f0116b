#include "harness/subject/port/cmake_target.hpp"

#include <boost/algorithm/string/case_conv.hpp>
#include <boost/algorithm/string/replace.hpp>

#include <iomanip>
#include <sstream>

namespace podlift::harness {
namespace {

namespace fs = std::filesystem;

std::string without_comments(const std::string& text) {
    std::istringstream lines(text);
    std::string kept;
    for (std::string line; std::getline(lines, line);) kept += line.substr(0, line.find('#')) + '\n';
    return kept;
}

// The arguments of a command about the library, without its name and CMake's keywords.
std::vector<std::string> arguments_for(const std::string& library, const std::string& text, const fs::path& folder) {
    static const std::set<std::string> keywords{"PUBLIC", "PRIVATE", "STATIC", "SHARED", "SYSTEM", "BEFORE", "AFTER"};
    std::istringstream words(text);
    std::vector<std::string> arguments;
    std::string word;
    if (!(words >> std::quoted(word)) || (word != library && word != "${PROJECT_NAME}")) return arguments;
    while (words >> std::quoted(word) && word != "INTERFACE") {
        for (const char* here : {"${CMAKE_CURRENT_SOURCE_DIR}", "${CMAKE_CURRENT_LIST_DIR}", "${PROJECT_SOURCE_DIR}"})
            boost::replace_all(word, here, folder.string());
        if (!keywords.contains(word) && word.find('$') == std::string::npos) arguments.push_back(word);
    }
    return arguments;
}

void add_argument(CmakeTarget& target, const std::string& command, const std::string& word, const fs::path& folder) {
    const fs::path path = (folder / word).lexically_normal();
    const bool is_source = path.extension() == ".cpp" || path.extension() == ".cc" || path.extension() == ".cxx";
    if (command == "add_library" || command == "target_sources") {
        if (is_source) target.sources.insert(path.lexically_relative(folder));
    } else if (command == "target_include_directories") {
        if (path.lexically_relative(folder) != ".") target.flags.push_back("-I" + path.string());
    } else if (command == "target_compile_definitions" && word != "PODLIFT_INSIDE_PORT") {
        target.flags.push_back(word.starts_with("-D") ? word : "-D" + word);
    }
}

} // namespace

CmakeTarget read_cmake_target(const std::string& cmake_lists, const std::string& library, const fs::path& folder) {
    CmakeTarget target;
    std::istringstream text(without_comments(cmake_lists));
    int open_conditions = 0;
    for (std::string command, arguments; std::getline(text, command, '(') && std::getline(text, arguments, ')');) {
        command.erase(command.find_last_not_of(" \t") + 1);
        command = boost::to_lower_copy(command.substr(command.find_last_of(" \t\r\n)") + 1));
        if (command == "if") ++open_conditions;
        if (command == "endif") --open_conditions;
        if (open_conditions > 0) continue;
        for (const std::string& word : arguments_for(library, arguments, folder))
            add_argument(target, command, word, folder);
    }
    return target;
}

} // namespace podlift::harness
