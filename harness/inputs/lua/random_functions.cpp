#include <algorithm>
#include <cmath>

#include "harness/inputs/lua/functions.hpp"
#include "support/error.hpp"

namespace podlift::harness::lua {

namespace {

int push_between(lua_State* state, lua_Integer lowest, lua_Integer highest) {
    if (lowest > highest) throw Error("the range {} to {} is empty", lowest, highest);
    const u64 offset = draft_of(state).random.up_to(static_cast<u64>(highest) - static_cast<u64>(lowest));
    lua_pushinteger(state, static_cast<lua_Integer>(lowest + offset));
    return 1;
}

int uniform_integer(lua_State* state) {
    const lua_Integer lowest = luaL_checkinteger(state, 1);
    return push_between(state, lowest, luaL_checkinteger(state, 2));
}

int uniform_real(lua_State* state) {
    const double lowest = luaL_checknumber(state, 1), highest = luaL_checknumber(state, 2);
    if (!std::isfinite(lowest) || !std::isfinite(highest) || lowest > highest) {
        throw Error("the range {} to {} is empty or not finite", lowest, highest);
    }
    const double share = draft_of(state).random.fraction();
    lua_pushnumber(state, std::clamp(lowest * (1 - share) + highest * share, lowest, highest));
    return 1;
}

u32 edgy_word(Choices& random) {
    static constexpr u32 edges[] = {0,          0,          1,          ~0U,        ~0U,        2,
                                    ~1U,        0x7f,       0x80,       0xff,       0x100,      0x7fff,
                                    0x8000,     0xffff,     0x10000,    0x7fffffff, 0x7fffffff, 0x80000000,
                                    0x80000000, 0x80000001, 0xffff8000, 0xffffff80};
    const auto any = static_cast<u32>(random.next());
    const auto bit = static_cast<unsigned>(random.up_to(31));
    switch (random.up_to(9)) {
    case 0:
    case 1:
    case 2: return edges[random.up_to(std::size(edges) - 1)];
    case 3: return 1U << bit;
    case 4: return (any & 1) != 0 ? (1U << bit) - 1 : ~0U << bit;
    case 5: return static_cast<u32>(static_cast<i32>(any) >> bit);
    default: return any;
    }
}

int word(lua_State* state) {
    lua_pushinteger(state, edgy_word(draft_of(state).random));
    return 1;
}

int one(lua_State* state) {
    luaL_checkany(state, 1);
    lua_pushvalue(state, 1 + static_cast<int>(draft_of(state).random.up_to(lua_gettop(state) - 1)));
    return 1;
}

int chance(lua_State* state) {
    const double probability = luaL_checknumber(state, 1);
    if (!(probability >= 0 && probability <= 1))
        throw Error("a probability must be from 0 to 1, but got {}", probability);
    lua_pushboolean(state, draft_of(state).random.fraction() < probability);
    return 1;
}

int math_random(lua_State* state) {
    if (lua_gettop(state) > 1) return uniform_integer(state);
    if (lua_gettop(state) == 0) {
        lua_pushnumber(state, draft_of(state).random.fraction());
        return 1;
    }
    const lua_Integer highest = luaL_checkinteger(state, 1);
    return highest == 0 ? push_between(state, LUA_MININTEGER, LUA_MAXINTEGER) : push_between(state, 1, highest);
}

int math_randomseed(lua_State* state) {
    if (lua_gettop(state) != 0) draft_of(state).random.reseed(luaL_checkinteger(state, 1));
    return 0;
}

} // namespace

void add_random_functions(lua_State* state, Draft& draft) {
    set_globals(state, draft,
                {{"rand", guarded<uniform_integer>},
                 {"real", guarded<uniform_real>},
                 {"word", word},
                 {"one", one},
                 {"chance", guarded<chance>}});
    lua_getglobal(state, LUA_MATHLIBNAME);
    set_functions(state, draft, {{"random", guarded<math_random>}, {"randomseed", math_randomseed}});
    lua_pop(state, 1);
}

} // namespace podlift::harness::lua
