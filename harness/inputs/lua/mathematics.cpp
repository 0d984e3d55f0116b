#include <string>

#include "harness/cases/portable_math.hpp"
#include "harness/inputs/lua/library.hpp"
#include "harness/inputs/lua/sandbox.hpp"
#include "lifter/manifest/lua_tokens.hpp"

namespace podlift::harness::lua {

namespace {

int give(lua_State* state, double result) {
    Sandbox::of(state).charge(20);
    lua_pushnumber(state, result);
    return 1;
}

template <double (*Function)(double)>
int unary(lua_State* state) {
    return give(state, Function(luaL_checknumber(state, 1)));
}

int arctangent(lua_State* state) {
    return give(state, portable::atan2(luaL_checknumber(state, 1), luaL_optnumber(state, 2, 1)));
}

int logarithm(lua_State* state) {
    const double x = luaL_checknumber(state, 1);
    return give(state, lua_isnoneornil(state, 2) ? portable::log(x) : portable::log(x, luaL_checknumber(state, 2)));
}

int power(lua_State* state) {
    return give(state, portable::pow(luaL_checknumber(state, 1), luaL_checknumber(state, 2)));
}

// Lua's own ^ calls the host's pow, and cannot be overridden for numbers. So `a ^ b` is compiled as `a ^""^ b`, which
// groups from the right and twice reaches this metamethod of strings: first to pack b into a string, then with a.
int power_operator(lua_State* state) {
    const auto operand = [&](int index) {
        if (lua_isnumber(state, index) == 0) {
            luaL_error(state, "attempt to perform arithmetic on a %s value", luaL_typename(state, index));
        }
        return lua_tonumber(state, index);
    };
    double exponent = 0;
    if (lua_type(state, 1) == LUA_TSTRING && lua_rawlen(state, 1) == 0) {
        exponent = operand(2);
        lua_pushlstring(state, reinterpret_cast<const char*>(&exponent), sizeof exponent);
        return 1;
    }
    check_text(state, 2).copy(reinterpret_cast<char*>(&exponent), sizeof exponent);
    return give(state, portable::pow(operand(1), exponent));
}

} // namespace

void make_math_portable(lua_State* state) {
    static constexpr luaL_Reg functions[] = {{"sin", unary<portable::sin>},
                                             {"cos", unary<portable::cos>},
                                             {"tan", unary<portable::tan>},
                                             {"asin", unary<portable::asin>},
                                             {"acos", unary<portable::acos>},
                                             {"exp", unary<portable::exp>},
                                             {"atan", arctangent},
                                             {"log", logarithm},
                                             {"pow", power},
                                             {}};
    luaL_setfuncs(state, functions, 0);
    lua_pushliteral(state, "");
    lua_getmetatable(state, -1);
    lua_pushcfunction(state, power_operator);
    lua_setfield(state, -2, "__pow");
    lua_pop(state, 2);
}

int load_text(lua_State* state, std::string_view text, const char* name) {
    std::string code;
    for (const lifter::LuaToken& token : lifter::lua_tokens_of(text)) code += token.is("^") ? R"(^""^)" : token.source;
    return luaL_loadbufferx(state, code.data(), code.size(), name, "t");
}

} // namespace podlift::harness::lua
