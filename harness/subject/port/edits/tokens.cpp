#include "harness/subject/port/edits/tokens.hpp"

#include <algorithm>
#include <cctype>

namespace podlift::harness::edits {
namespace {

bool is_digit(char letter) { return std::isdigit(static_cast<unsigned char>(letter)) != 0; }

bool is_word_letter(char letter) {
    const auto code = static_cast<unsigned char>(letter);
    return std::isalnum(code) != 0 || letter == '_' || letter == '$' || code >= 0x80;
}

std::size_t quoted_length(std::string_view text) {
    std::size_t end = 1;
    while (end < text.size() && text[end] != text[0]) end += text[end] == '\\' ? 2 : 1;
    return end + 1;
}

std::size_t raw_string_length(std::string_view text, std::size_t quote) {
    const std::string_view delimiter = text.substr(quote + 1, text.find('(', quote) - quote - 1);
    const std::string closing = ")" + std::string(delimiter) + '"';
    return std::min(text.find(closing, quote), text.size()) + closing.size();
}

std::size_t word_length(std::string_view text) {
    const bool is_number = is_digit(text[0]);
    std::size_t end = 1;
    while (end < text.size() && (is_word_letter(text[end]) || (is_number && (text[end] == '.' || text[end] == '\''))))
        ++end;
    const std::string_view word = text.substr(0, end);
    const bool is_raw_prefix = word == "R" || word == "u8R" || word == "uR" || word == "UR" || word == "LR";
    return is_raw_prefix && text.substr(end).starts_with('"') ? raw_string_length(text, end) : end;
}

// `>>` stays two tokens, since it may close two lists of template arguments.
std::size_t token_length(std::string_view text) {
    if (is_word_letter(text[0])) return word_length(text);
    if (text[0] == '"' || text[0] == '\'') return quoted_length(text);
    for (const std::string_view pair : {"::", "->", "++", "--", "&&", "||", "==", "!=", "<=", ">=", "<<"}) {
        if (text.starts_with(pair)) return 2;
    }
    return 1;
}

void pair_brackets(std::vector<Token>& tokens) {
    std::vector<std::size_t> open;
    for (std::size_t i = 0; i < tokens.size(); ++i) {
        tokens[i].last = i;
        if (tokens[i] == "(" || tokens[i] == "[" || tokens[i] == "{") open.push_back(i);
        if ((tokens[i] == ")" || tokens[i] == "]" || tokens[i] == "}") && !open.empty()) {
            tokens[open.back()].last = i;
            open.pop_back();
        }
    }
}

} // namespace

bool Token::is_name() const {
    return !text.empty() && is_word_letter(text.front()) && !is_digit(text.front()) && text.back() != '"';
}

std::vector<Token> tokens_of(const PreprocessedLines& lines) {
    std::vector<Token> tokens;
    if (lines.lines().empty()) return tokens;
    const char* const end = lines.lines().back().text.end();
    // A raw string carries this past the end of its line.
    const char* place = lines.lines().front().text.begin();
    for (const PreprocessedLine& line : lines.lines()) {
        for (place = std::max(place, line.text.begin()); place < line.text.end();) {
            if (*place == '#') break; // only a pragma is left of the directives
            if (std::isspace(static_cast<unsigned char>(*place)) != 0) {
                ++place;
                continue;
            }
            const std::string_view rest(place, end);
            tokens.push_back({rest.substr(0, token_length(rest)), line.file, line.number});
            place = tokens.back().text.end();
        }
    }
    pair_brackets(tokens);
    return tokens;
}

} // namespace podlift::harness::edits
