#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace podlift::lifter {

struct LuaToken {
    enum class Kind { blank, name, string, number, sign }; // A comment is blank, like white space.
    Kind kind = Kind::sign;
    std::string text;        // A string's quotes or brackets are left out.
    std::string_view source; // The tokens' sources together are the whole script.

    bool is(std::string_view word) const { return kind != Kind::string && text == word; }
};

// Takes any text, and leaves it to Lua to find the errors. A number is cut at its point or its exponent's sign.
std::vector<LuaToken> lua_tokens_of(std::string_view script);

} // namespace podlift::lifter
