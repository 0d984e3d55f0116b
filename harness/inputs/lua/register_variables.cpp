#include "harness/inputs/lua/functions.hpp"

#include "support/error.hpp"

namespace podlift::harness::lua {
namespace {

// Such variables are kept out of the table of globals, so that every use of one is seen. The registry has two tables
// for them: their values, and the places where those that may be slips were assigned.
constexpr const char *values_key = "register variables", *suspects_key = "suspect register variables";

std::optional<lifter::Location> register_named(lua_State* state, int index) {
    if (lua_type(state, index) != LUA_TSTRING) return std::nullopt;
    const auto location = lifter::parse_location(lua_tostring(state, index));
    return location && !location->on_stack ? location : std::nullopt;
}

// Takes the value from the top of the stack.
void set_in(lua_State* state, const char* table, const std::string& name) {
    lua_getfield(state, LUA_REGISTRYINDEX, table);
    lua_insert(state, -2);
    lua_setfield(state, -2, name.c_str());
    lua_pop(state, 1);
}

int assign_global(lua_State* state) {
    const auto location = register_named(state, 2);
    if (!location) {
        lua_rawset(state, 1);
        return 0;
    }
    lua_getfield(state, LUA_REGISTRYINDEX, values_key);
    const bool is_new = lua_getfield(state, -1, location->name.c_str()) == LUA_TNIL;
    lua_settop(state, 3);
    if (is_new && !lua_isnil(state, 3)) {
        luaL_where(state, 1);
        set_in(state, suspects_key, location->name);
    }
    set_in(state, values_key, location->name);
    return 0;
}

// Its upvalue is what answers for all other names.
int read_global(lua_State* state) {
    if (const auto location = register_named(state, 2)) {
        if (location->bits != 32) {
            lua_pushnil(state);
            set_in(state, suspects_key, location->name);
        }
        lua_getfield(state, LUA_REGISTRYINDEX, values_key);
        if (lua_getfield(state, -1, location->name.c_str()) != LUA_TNIL) return 1;
        throw Error("undefined global '{0}'; the register is reg.{0}", location->name);
    }
    return lua_tocfunction(state, lua_upvalueindex(1))(state);
}

} // namespace

void watch_register_variables(Sandbox& sandbox) {
    lua_State* const state = sandbox.state();
    for (const char* key : {values_key, suspects_key}) {
        lua_newtable(state);
        lua_setfield(state, LUA_REGISTRYINDEX, key);
    }
    lua_pushglobaltable(state);
    lua_getmetatable(state, -1);
    lua_getfield(state, -1, "__index");
    lua_pushcclosure(state, guarded<read_global>, 1);
    lua_setfield(state, -2, "__index");
    lua_pushcfunction(state, guarded<assign_global>);
    lua_setfield(state, -2, "__newindex");
    lua_pop(state, 2);
}

void check_register_variables(const Sandbox& sandbox, const Draft& draft) {
    lua_State* const state = sandbox.state();
    lua_getfield(state, LUA_REGISTRYINDEX, suspects_key);
    for (const std::string& name : names_in(state, lua_gettop(state))) {
        if (draft.is_assigned(*lifter::parse_location(name))) continue;
        lua_getfield(state, -1, name.c_str());
        const std::string place = sandbox.with_file_names(lua_tostring(state, -1));
        lua_pop(state, 2);
        throw Error("{0}'{1} = ...' sets a variable of Lua, and not the register. Write reg.{1}, or else `local {1}`",
                    place, name);
    }
    lua_pop(state, 1);
}

} // namespace podlift::harness::lua
