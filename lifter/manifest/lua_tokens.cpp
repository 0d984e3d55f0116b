#include "lifter/manifest/lua_tokens.hpp"

#include <algorithm>
#include <cctype>
#include <optional>

#include "support/types.hpp"

namespace podlift::lifter {
namespace {

bool is_word_letter(char letter) { return std::isalnum(static_cast<u8>(letter)) != 0 || letter == '_'; }

// Takes [[...]] or [==[...]==] off the front, if it is there, and gives what is inside.
std::optional<std::string_view> take_long_bracket(std::string_view& text) {
    const std::size_t second = text.find_first_not_of('=', 1);
    if (!text.starts_with('[') || second == text.npos || text[second] != '[') return std::nullopt;
    const std::string closing = ']' + std::string(second - 1, '=') + ']';
    text.remove_prefix(second + 1);
    const std::string_view inside = text.substr(0, text.find(closing));
    text.remove_prefix(std::min(text.size(), inside.size() + closing.size()));
    return inside;
}

// Takes a token off the front, and leaves its source to the caller.
LuaToken take_token(std::string_view& text) {
    using enum LuaToken::Kind;
    const auto take = [&](std::size_t size) {
        const std::string taken(text.substr(0, size));
        text.remove_prefix(taken.size());
        return taken;
    };
    const char first = text[0];
    if (std::isspace(static_cast<u8>(first)) != 0) return {blank, take(1)};
    if (text.starts_with("--")) {
        take(2);
        if (!take_long_bracket(text)) take(text.find_first_of("\r\n"));
        return {blank};
    }
    if (const auto inside = take_long_bracket(text)) return {string, std::string(*inside)};
    if (first == '"' || first == '\'') {
        std::size_t end = 1;
        while (end < text.size() && text[end] != first) end += text[end] == '\\' ? 2 : 1;
        return {string, take(end + 1).substr(1, end - 1)};
    }
    if (is_word_letter(first)) {
        const auto kind = std::isdigit(static_cast<u8>(first)) != 0 ? number : name;
        return {kind, take(std::ranges::find_if_not(text, is_word_letter) - text.begin())};
    }
    const bool is_double = text.starts_with("..") || text.starts_with("==");
    return {sign, take(text.starts_with("...") ? 3 : is_double ? 2 : 1)};
}

} // namespace

std::vector<LuaToken> lua_tokens_of(std::string_view script) {
    std::vector<LuaToken> tokens;
    while (!script.empty()) {
        const std::string_view rest = script;
        LuaToken& token = tokens.emplace_back(take_token(script));
        token.source = rest.substr(0, rest.size() - script.size());
    }
    return tokens;
}

} // namespace podlift::lifter
