#pragma once

// lua.hpp would declare the functions with C linkage, which a Lua that is compiled as C++ need not have.
#include <lauxlib.h>
#include <lua.h>
#include <lualib.h>

#include <string_view>

// Lua's own library, less all that reaches the host or varies between runs.
namespace podlift::harness::lua {

// library.cpp: the base functions, `string`, `table` and `math`, with the replacements below.
void open_library(lua_State* state);

// ordering.cpp: keys come as numbers, then strings, then false and true. The sort is stable.
int ordered_next(lua_State* state);
int ordered_pairs(lua_State* state);
int stable_sort(lua_State* state);
void push_sorted_keys(lua_State* state, int table);

// mathematics.cpp: replaces the functions of the `math` table on top of the stack, and the ^ operator.
void make_math_portable(lua_State* state);
// This works like luaL_loadbuffer, but takes only text, and gives the code the portable ^.
int load_text(lua_State* state, std::string_view text, const char* name);

} // namespace podlift::harness::lua
