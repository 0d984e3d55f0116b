#include "lifter/manifest/toml_text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cctype>

#include "lifter/support/types.hpp"

namespace podlift::lifter {
namespace {

bool is_control(u8 letter) { return letter < ' ' || letter == 0x7f; }

// Of the UTF-8 character that the text starts with; 0 if it starts with none.
std::size_t character_size(std::string_view text) {
    constexpr u32 lowest[] = {0x80, 0x800, 0x10000};
    const std::size_t size = std::countl_one(static_cast<u8>(text[0]));
    if (size == 0) return 1;
    if (size == 1 || size > 4 || size > text.size()) return 0;
    u32 code = static_cast<u8>(text[0]) & 0x7fU >> size;
    for (const u8 byte : text.substr(1, size - 1)) {
        if (byte >> 6 != 2) return 0;
        code = code << 6 | (byte & 0x3fU);
    }
    const bool is_surrogate = code >= 0xd800 && code < 0xe000;
    return code >= lowest[size - 2] && code <= 0x10ffff && !is_surrogate ? size : 0;
}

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
    std::string result;
    while (!text.empty()) {
        const std::size_t size = character_size(text);
        const u8 byte = text[0];
        if (size == 0) result += {static_cast<char>(0xc0 | byte >> 6), static_cast<char>(byte & 0xbf)};
        result += text.substr(0, size);
        text.remove_prefix(std::max<std::size_t>(size, 1));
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
