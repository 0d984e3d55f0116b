#include "harness/inputs/lua/library.hpp"

#include <algorithm>
#include <initializer_list>

#include "harness/inputs/lua/sandbox.hpp"

namespace podlift::harness::lua {

namespace {

int call_original(lua_State* state) {
    // Called in this frame, its messages give the script's line and the name that the script used.
    return lua_tocfunction(state, lua_upvalueindex(1))(state);
}

// Replaces a function of the table on top of the stack by one that can `call_original`.
void wrap(lua_State* state, const char* name, lua_CFunction replacement) {
    lua_getfield(state, -1, name);
    lua_pushcclosure(state, replacement, 1);
    lua_setfield(state, -2, name);
}

void remove(lua_State* state, std::initializer_list<const char*> names) {
    for (const char* name : names) {
        lua_pushnil(state);
        lua_setfield(state, -2, name);
    }
}

// Calls the function at `index` with all that is above it, and leaves true and its results, or false and its error.
bool try_call(lua_State* state, int index) {
    const int status = lua_pcall(state, lua_gettop(state) - index, LUA_MULTRET, 0);
    if (status == LUA_ERRMEM) lua_error(state);
    Sandbox::of(state).charge(status == LUA_OK ? 0 : 500); // an error is slow, and this raises again past the limit
    luaL_checkstack(state, 2, nullptr);
    lua_pushboolean(state, status == LUA_OK);
    lua_insert(state, index);
    return status == LUA_OK;
}

int limited_pcall(lua_State* state) {
    luaL_checkany(state, 1);
    try_call(state, 1);
    return lua_gettop(state);
}

// The handler runs after the stack has unwound: where the error was raised, it could escape the instruction count.
int limited_xpcall(lua_State* state) {
    luaL_checktype(state, 2, LUA_TFUNCTION);
    lua_pushvalue(state, 2);
    lua_remove(state, 2);
    lua_insert(state, 1);
    if (!try_call(state, 2)) {
        lua_pushvalue(state, 1);
        lua_insert(state, -2);
        lua_call(state, 1, 1);
    }
    return lua_gettop(state) - 1;
}

int load_string(lua_State* state) {
    const std::string_view text = check_text(state, 1);
    const bool has_environment = lua_gettop(state) >= 4;
    Sandbox::of(state).charge(text.size());
    const int status = load_text(state, text, luaL_optstring(state, 2, "=load"));
    if (status == LUA_ERRMEM) return lua_error(state);
    if (status != LUA_OK) {
        lua_pushnil(state);
        lua_insert(state, -2);
        return 2;
    }
    if (has_environment) {
        lua_pushvalue(state, 4);
        lua_setupvalue(state, -2, 1);
    }
    return 1;
}

int set_plain_metatable(lua_State* state) {
    for (const char* field : {"__gc", "__mode"}) {
        if (!lua_istable(state, 2)) break;
        lua_pushstring(state, field);
        if (lua_rawget(state, 2) != LUA_TNIL) luaL_error(state, "%s is not available in the sandbox", field);
        lua_pop(state, 1);
    }
    return call_original(state);
}

// An object that would print as its address becomes the name of its type.
void hide_address(lua_State* state, int index) {
    if (lua_type(state, index) < LUA_TTABLE) return;
    if (luaL_getmetafield(state, index, "__tostring") != LUA_TNIL) return lua_pop(state, 1);
    lua_pushstring(state, luaL_typename(state, index));
    lua_replace(state, index);
}

int to_string(lua_State* state) {
    hide_address(state, 1);
    return call_original(state);
}

int format(lua_State* state) {
    const std::string_view text = check_text(state, 1);
    for (auto at = text.find('%'); at != std::string_view::npos; at = text.find('%', at + 1)) {
        at = text.find_first_not_of("-+ #.0123456789", at + 1);
        if (at == std::string_view::npos) break;
        if (text[at] == 'p') luaL_error(state, "%%p is not available in the sandbox");
    }
    for (int index = 2; index <= lua_gettop(state); ++index) hide_address(state, index);
    return call_original(state);
}

// These two can loop for as long as they are told to without using any memory.
int repeat(lua_State* state) {
    Sandbox::of(state).charge(std::max<lua_Integer>(luaL_checkinteger(state, 2), 0) / 8);
    return call_original(state);
}

int move(lua_State* state) {
    const lua_Integer first = luaL_checkinteger(state, 2), last = luaL_checkinteger(state, 3);
    if (last > first) Sandbox::of(state).charge(static_cast<u64>(last) - static_cast<u64>(first));
    return call_original(state);
}

} // namespace

void open_library(lua_State* state) {
    luaL_requiref(state, LUA_GNAME, luaopen_base, 1);
    remove(state, {"collectgarbage", "dofile", "loadfile", "print", "warn"});
    static constexpr luaL_Reg base[] = {{"pcall", limited_pcall}, {"xpcall", limited_xpcall}, {"load", load_string},
                                        {"next", ordered_next},   {"pairs", ordered_pairs},   {}};
    luaL_setfuncs(state, base, 0);
    wrap(state, "setmetatable", set_plain_metatable);
    wrap(state, "tostring", to_string);

    luaL_requiref(state, LUA_STRLIBNAME, luaopen_string, 1);
    remove(state, {"dump"});
    wrap(state, "format", format);
    wrap(state, "rep", repeat);

    luaL_requiref(state, LUA_TABLIBNAME, luaopen_table, 1);
    wrap(state, "move", move);
    lua_pushcfunction(state, stable_sort); // Lua's own picks pivots by the clock
    lua_setfield(state, -2, "sort");

    luaL_requiref(state, LUA_MATHLIBNAME, luaopen_math, 1);
    remove(state, {"random", "randomseed", "cosh", "sinh", "tanh", "log10", "frexp", "ldexp"});
    make_math_portable(state);
    lua_pop(state, 4);
}

} // namespace podlift::harness::lua
