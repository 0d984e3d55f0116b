#include "harness/subject/port/preprocessed.hpp"

#include <boost/algorithm/string.hpp>

#include <algorithm>
#include <charconv>
#include <cstdlib>
#include <optional>

#include "harness/subject/port/compiler.hpp"

namespace podlift::harness {
namespace {

// A line such as `# 12 "file.hpp" 1 3`, where flag 1 says that the file begins, and 3 that it is a system header.
struct LineMarker {
    int number = 0;
    std::string path;
    bool enters_system_header = false;
};

std::string unescaped(std::string_view text) {
    std::string plain;
    for (std::size_t i = 0; i < text.size(); ++i) {
        unsigned code = static_cast<unsigned char>(text[i]);
        if (text[i] == '\\' && i + 1 < text.size()) {
            const std::string_view digits = text.substr(++i, 3);
            code = static_cast<unsigned char>(text[i]);
            if (std::from_chars(digits.begin(), digits.end(), code, 8).ec == std::errc()) i += digits.size() - 1;
        }
        plain += static_cast<char>(code);
    }
    return plain;
}

std::optional<LineMarker> marker_in(std::string_view line) {
    LineMarker marker;
    const std::size_t open = line.find('"'), close = line.rfind('"');
    if (!line.starts_with("# ") || open == close ||
        std::from_chars(line.begin() + 2, line.end(), marker.number).ec != std::errc())
        return std::nullopt;
    marker.path = unescaped(line.substr(open + 1, close - open - 1));
    marker.enters_system_header = line.substr(close + 1).starts_with(" 1 3");
    return marker;
}

// The compiler calls a header the system's wherever -isystem or CPLUS_INCLUDE_PATH has led it.
bool is_in_users_folder(const std::string& path) {
    static const std::vector<std::string> folders = [] {
        const char* const variable = std::getenv("CPLUS_INCLUDE_PATH");
        std::vector<std::string> found;
        boost::split(found, variable == nullptr ? std::string() : variable, boost::is_any_of(":"));
        const std::string flag = "-isystem";
        const Command& flags = Compiler::host().users_flags();
        for (std::size_t i = 0; i < flags.size(); ++i) {
            if (flags[i].starts_with(flag)) found.push_back(flags[i].substr(flag.size()));
            if (i > 0 && flags[i - 1] == flag) found.push_back(flags[i]);
        }
        std::erase(found, "");
        return found;
    }();
    return std::ranges::any_of(folders, [&](const std::string& folder) { return path.starts_with(folder); });
}

// The compiler also marks its own definitions, as <built-in>, and with -g the working folder.
bool is_file(const std::string& path) { return !path.starts_with('<') && !path.ends_with('/'); }

} // namespace

PreprocessedLines::PreprocessedLines(const Preprocessed& preprocessed) {
    std::set<std::string> system_headers;
    const std::string* file = nullptr;
    int number = 0;
    for (std::string_view rest = preprocessed.text; !rest.empty();) {
        const std::string_view line = rest.substr(0, rest.find('\n'));
        rest.remove_prefix(std::min(line.size() + 1, rest.size()));
        if (const auto marker = marker_in(line)) {
            if (marker->enters_system_header && !is_in_users_folder(marker->path)) system_headers.insert(marker->path);
            number = marker->number;
            file = nullptr;
            if (!is_file(marker->path) || system_headers.contains(marker->path)) continue;
            const auto path = std::filesystem::absolute(marker->path).lexically_normal();
            file = &*files_.insert(path.lexically_relative(preprocessed.root)).first;
        } else {
            if (file != nullptr) lines_.push_back({line, file, number});
            ++number;
        }
    }
}

} // namespace podlift::harness
