#include "lifter/emit/file_names.hpp"

#include <fmt/format.h>
#include <boost/algorithm/string/case_conv.hpp>

#include <cctype>
#include <ranges>

namespace podlift::lifter {
namespace {

// Many Windows tools stop at 260 characters for a whole path, and CMake adds about 45 of its own to an object's.
constexpr std::size_t longest_stem = 48;

} // namespace

bool is_device_name(const std::string& stem) {
    const std::string name = boost::to_lower_copy(stem);
    const bool is_numbered = name.size() == 4 && std::isdigit(static_cast<unsigned char>(name.back())) != 0;
    if (is_numbered) return name.starts_with("com") || name.starts_with("lpt");
    return name == "con" || name == "prn" || name == "aux" || name == "nul";
}

std::map<std::string, std::string> routine_files(const std::set<std::string>& identifiers,
                                                 const std::set<std::string>& taken) {
    std::set<std::string> used;
    for (const std::string& file : taken) used.insert(boost::to_lower_copy(file));
    std::map<std::string, std::string> files;
    // A name in lower case sorts last, and is the one that gets no number.
    for (const std::string& identifier : std::views::reverse(identifiers)) {
        const std::string stem = identifier.substr(0, longest_stem);
        std::string file = fmt::format("routines/{}{}.cpp", stem, is_device_name(stem) ? "-1" : "");
        for (int number = 2; !used.insert(boost::to_lower_copy(file)).second; ++number)
            file = fmt::format("routines/{}-{}.cpp", stem, number);
        files[identifier] = file;
    }
    return files;
}

} // namespace podlift::lifter
