#include "lifter/emit/written_text.hpp"

#include <algorithm>
#include <cctype>
#include <cstdlib>
#include <regex>
#include <sstream>

namespace podlift::lifter {
namespace {

bool is_in_word(char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_'; }

// Of the comment, literal, word or mark that `code` starts with. A literal that is never closed ends with its line.
std::size_t length_of_first(std::string_view code) {
    if (code.starts_with("//")) return std::min(code.find('\n'), code.size());
    if (code.starts_with("/*")) return std::min(code.find("*/", 2), code.size() - 2) + 2;
    if (is_in_word(code[0])) return std::ranges::find_if_not(code, is_in_word) - code.begin();
    if (code[0] != '"' && code[0] != '\'') return 1;
    std::size_t end = 1;
    while (end < code.size() && code[end] != code[0] && code[end] != '\n') end += code[end] == '\\' ? 2 : 1;
    return std::min(end + 1, code.size());
}

} // namespace

std::vector<std::string> words_of_code(std::string_view code) {
    std::vector<std::string> words;
    while (!code.empty()) {
        const std::string_view first = code.substr(0, length_of_first(code));
        const bool is_mark = first.size() == 1 && std::ispunct(static_cast<unsigned char>(first[0])) != 0;
        if (is_mark || is_in_word(first[0])) words.emplace_back(first);
        code.remove_prefix(first.size());
    }
    return words;
}

std::vector<Groups> find_in_lines(const std::string& text, std::string_view hint, const std::string& pattern) {
    // std::regex recurses for each character, and would overflow the stack on a very long line.
    constexpr std::size_t most_searched = 2000;
    const std::regex expression(pattern);
    std::vector<Groups> found;
    std::istringstream lines(text);
    for (std::string line; std::getline(lines, line);) {
        if (line.find(hint) == std::string::npos) continue;
        const std::string start = line.substr(0, most_searched);
        std::smatch match;
        if (std::regex_search(start, match, expression)) found.emplace_back(match.begin(), match.end());
    }
    return found;
}

std::string from_literal(std::string_view inside) {
    constexpr std::size_t octal_digits = 3;
    std::string bytes;
    for (std::size_t i = 0; i < inside.size(); ++i) {
        if (inside[i] != '\\') {
            bytes += inside[i];
            continue;
        }
        bytes += static_cast<char>(std::strtoul(std::string(inside.substr(i + 1, octal_digits)).c_str(), nullptr, 8));
        i += octal_digits;
    }
    return bytes;
}

} // namespace podlift::lifter
