#include <algorithm>
#include <bit>

#include "harness/inputs/lua/library.hpp"
#include "harness/inputs/lua/sandbox.hpp"

namespace podlift::harness::lua {

namespace {

int rank(lua_State* state, int key) {
    switch (lua_type(state, key)) {
    case LUA_TNUMBER: return 0;
    case LUA_TSTRING: return 1;
    case LUA_TBOOLEAN: return 2 + lua_toboolean(state, key);
    default:
        return luaL_error(state, "cannot walk a table with a %s as a key: it has no fixed order",
                          luaL_typename(state, key));
    }
}

bool key_before(lua_State* state, int first, int second) {
    const int first_rank = rank(state, first), second_rank = rank(state, second);
    if (first_rank != second_rank || first_rank > 1) return first_rank < second_rank;
    if (first_rank == 1) return check_text(state, first) < check_text(state, second);
    return lua_compare(state, first, second, LUA_OPLT) != 0;
}

// A merge sort, which stays in bounds and gives the same order everywhere even if `before` contradicts itself.
// `before` compares the two values on top of the stack.
template <class Before>
void sort_list(lua_State* state, int list, lua_Integer size, Before before) {
    Sandbox::of(state).charge(size);
    Sandbox::of(state).charge(size * std::bit_width(static_cast<u64>(size)));
    lua_createtable(state, static_cast<int>(size), 0);
    const int left = lua_gettop(state);
    for (lua_Integer width = 1; width < size; width *= 2) {
        for (lua_Integer start = 0; start + width < size; start += 2 * width) {
            for (lua_Integer i = 1; i <= width; ++i) {
                lua_geti(state, list, start + i);
                lua_rawseti(state, left, i);
            }
            const lua_Integer end = std::min(start + 2 * width, size);
            for (lua_Integer i = 1, right = start + width + 1, out = start + 1; i <= width; ++out) {
                if (right <= end) lua_geti(state, list, right);
                lua_rawgeti(state, left, i);
                if (right <= end && before()) {
                    lua_pop(state, 1);
                    ++right;
                } else {
                    ++i;
                }
                lua_seti(state, list, out);
                lua_settop(state, left);
            }
        }
    }
    lua_pop(state, 1);
}

// Upvalues: the table, its sorted keys, and how many have been given.
int next_sorted(lua_State* state) {
    for (lua_Integer given = lua_tointeger(state, lua_upvalueindex(3));; lua_pop(state, 2)) {
        if (lua_rawgeti(state, lua_upvalueindex(2), ++given) == LUA_TNIL) return 1;
        lua_pushvalue(state, -1);
        if (lua_rawget(state, lua_upvalueindex(1)) == LUA_TNIL) continue;
        lua_pushinteger(state, given);
        lua_replace(state, lua_upvalueindex(3));
        return 2;
    }
}

} // namespace

void push_sorted_keys(lua_State* state, int table) {
    lua_newtable(state);
    const int keys = lua_gettop(state);
    lua_Integer count = 0;
    for (lua_pushnil(state); lua_next(state, table) != 0;) {
        lua_copy(state, -2, -1);
        rank(state, -1);
        lua_rawseti(state, keys, ++count);
    }
    sort_list(state, keys, count, [&] { return key_before(state, -2, -1); });
}

int ordered_next(lua_State* state) {
    constexpr int table = 1, previous = 2, best = 3, candidate = 4;
    luaL_checktype(state, table, LUA_TTABLE);
    lua_settop(state, previous);
    lua_pushnil(state);
    for (lua_pushnil(state); lua_next(state, table) != 0; lua_pop(state, 1)) {
        Sandbox::of(state).charge(4);
        if (!lua_isnil(state, previous) && !key_before(state, previous, candidate)) continue;
        if (lua_isnil(state, best) || key_before(state, candidate, best)) lua_copy(state, candidate, best);
    }
    if (lua_isnil(state, best)) return 1;
    lua_pushvalue(state, best);
    lua_rawget(state, table);
    return 2;
}

int ordered_pairs(lua_State* state) {
    luaL_checkany(state, 1);
    if (luaL_getmetafield(state, 1, "__pairs") != LUA_TNIL) {
        lua_pushvalue(state, 1);
        lua_call(state, 1, 3);
        return 3;
    }
    luaL_checktype(state, 1, LUA_TTABLE);
    lua_pushvalue(state, 1);
    push_sorted_keys(state, 1);
    lua_pushinteger(state, 0);
    lua_pushcclosure(state, next_sorted, 3);
    lua_pushvalue(state, 1);
    lua_pushnil(state);
    return 3;
}

int stable_sort(lua_State* state) {
    luaL_checktype(state, 1, LUA_TTABLE);
    const bool has_order = !lua_isnoneornil(state, 2);
    if (has_order) luaL_checktype(state, 2, LUA_TFUNCTION);
    sort_list(state, 1, std::max<lua_Integer>(luaL_len(state, 1), 0), [&] {
        if (!has_order) return lua_compare(state, -2, -1, LUA_OPLT) != 0;
        lua_pushvalue(state, 2);
        lua_pushvalue(state, -3);
        lua_pushvalue(state, -3);
        lua_call(state, 2, 1);
        const bool before = lua_toboolean(state, -1) != 0;
        lua_pop(state, 1);
        return before;
    });
    return 0;
}

} // namespace podlift::harness::lua
