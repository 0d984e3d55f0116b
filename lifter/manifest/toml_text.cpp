#include "lifter/manifest/toml_text.hpp"

#include <fmt/format.h>
#include <boost/locale/utf.hpp>

#include <algorithm>
#include <cctype>
#include <iterator>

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

std::string to_utf8(std::string_view text) {
    namespace utf = boost::locale::utf;
    std::string result;
    while (!text.empty()) {
        auto next = text.begin();
        const utf::code_point code = utf::utf_traits<char>::decode(next, text.end());
        const bool is_valid = code != utf::illegal && code != utf::incomplete;
        utf::utf_traits<char>::encode(is_valid ? code : static_cast<u8>(text[0]), std::back_inserter(result));
        text.remove_prefix(is_valid ? next - text.begin() : 1);
    }
    return result;
}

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
