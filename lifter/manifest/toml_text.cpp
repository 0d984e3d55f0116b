#include "lifter/manifest/toml_text.hpp"

#include <fmt/format.h>
#include <boost/locale/encoding_utf.hpp>

#include <algorithm>
#include <cctype>

#include "support/types.hpp"

namespace podlift::lifter {
namespace {

bool is_control(u8 letter) { return letter < ' ' || letter == 0x7f; }

} // namespace

std::size_t end_of_toml_string(std::string_view text, std::size_t offset) {
    const char quote = text[offset];
    const std::string fence(3, quote);
    const bool has_lines = text.substr(offset).starts_with(fence);
    for (offset += has_lines ? 3 : 1; offset < text.size(); ++offset) {
        if (!has_lines && text[offset] == '\n') return offset;
        if (!has_lines && text[offset] == quote) return offset + 1;
        if (text.substr(offset).starts_with(fence)) return std::min(text.find_first_not_of(quote, offset), text.size());
        if (quote == '"' && text[offset] == '\\') ++offset;
    }
    return text.size();
}

std::string to_utf8(std::string_view text) { return boost::locale::conv::utf_to_utf<char>(std::string(text)); }

std::string toml_string(std::string_view text) {
    std::string result = "\"";
    for (const char letter : to_utf8(text)) {
        if (letter == '"' || letter == '\\') result += '\\';
        result += is_control(letter) ? fmt::format("\\u{:04x}", static_cast<int>(letter)) : std::string(1, letter);
    }
    return result + '"';
}

std::string toml_key(std::string_view text) {
    const bool is_bare =
        !text.empty() && std::ranges::all_of(text, [](u8 c) { return std::isalnum(c) != 0 || c == '_'; });
    return is_bare ? std::string(text) : toml_string(text);
}

std::string toml_comment(std::string_view text) {
    std::string result = "# " + to_utf8(text);
    std::ranges::replace_if(result, is_control, ' ');
    return result + '\n';
}

} // namespace podlift::lifter
