#include "harness/inputs/lua/functions.hpp"

#include <algorithm>
#include <cstring>
#include <iterator>

#include "harness/cases/portable_math.hpp"
#include "harness/inputs/lua/library.hpp"
#include "harness/process/guard.hpp"
#include "support/error.hpp"

namespace podlift::harness::lua {

namespace {

lifter::Location to_register(lua_State* state, int index) {
    const std::string_view name = check_text(state, index);
    auto location = lifter::parse_location(name);
    if (!location || location->on_stack) throw Error("'{}' is not a register such as eax, ax, al or ah", name);
    return std::move(*location);
}

int read_register(lua_State* state) {
    lua_pushinteger(state, draft_of(state).read_register(to_register(state, 2)));
    return 1;
}

int assign_register(lua_State* state) {
    draft_of(state).assign_register(to_register(state, 2), to_integer(state, 3, "a register's value"));
    return 0;
}

int exchange(lua_State* state) {
    draft_of(state).exchange_registers(to_register(state, 1), to_register(state, 2));
    return 0;
}

void append_argument(lua_State* state, int index, Bytes& arguments) {
    if (lua_type(state, index) == LUA_TSTRING) {
        std::ranges::copy(check_text(state, index), std::back_inserter(arguments));
        arguments.resize((arguments.size() + 3) / 4 * 4);
    } else {
        const auto dword = static_cast<u32>(to_integer(state, index, "a stack argument that is not a string"));
        for (unsigned shift = 0; shift < 32; shift += 8) arguments.push_back(static_cast<u8>(dword >> shift));
    }
    check_argument_room(arguments.size());
}

int stack(lua_State* state) {
    Bytes arguments;
    arguments.reserve(64);
    for (int index = 1; index <= lua_gettop(state); ++index) append_argument(state, index, arguments);
    draft_of(state).add_arguments(arguments);
    return 0;
}

x87::Float80 to_float80(lua_State* state, int index) {
    if (lua_type(state, index) != LUA_TSTRING) return portable::widen(luaL_checknumber(state, index));
    const std::string_view bytes = check_text(state, index);
    if (bytes.size() != 10) throw Error("a string for the x87 stack must have 10 bytes, not {}", bytes.size());
    x87::Float80 value;
    std::memcpy(&value.significand, bytes.data(), 8);
    std::memcpy(&value.sign_exponent, bytes.data() + 8, 2);
    return value;
}

int x87_stack(lua_State* state) {
    if (lua_gettop(state) > 8) throw Error("the x87 stack holds at most 8 values");
    std::vector<x87::Float80> values;
    for (int index = 1; index <= lua_gettop(state); ++index) values.push_back(to_float80(state, index));
    draft_of(state).set_x87_stack(std::move(values));
    return 0;
}

// Reads the key and value on top of the stack.
void read_call_input(lua_State* state, CallInputs& inputs) {
    const int value = lua_gettop(state), key = value - 1;
    if (lua_type(state, key) != LUA_TSTRING) throw Error("call() takes stack arguments as stack = {{...}}");
    const std::string_view name = check_text(state, key);
    if (name == "cw") {
        inputs.control_word = static_cast<u16>(to_integer(state, value, "a control word"));
    } else if (name == "stack") {
        if (!lua_istable(state, value)) throw Error("`stack` must be a list");
        for (lua_Integer i = 1; lua_rawgeti(state, value, i) != LUA_TNIL; ++i, lua_pop(state, 1)) {
            append_argument(state, -1, inputs.arguments);
        }
    } else {
        inputs.assign(to_register(state, key), to_integer(state, value, "a register's value"));
    }
}

int call(lua_State* state) {
    const bool is_named = lua_type(state, 1) != LUA_TNUMBER;
    const std::string_view name = is_named ? check_text(state, 1) : "";
    const Address address = is_named ? 0 : to_address(state, 1);
    CallInputs inputs;
    if (!lua_isnoneornil(state, 2)) {
        luaL_checktype(state, 2, LUA_TTABLE);
        lua_settop(state, 2);
        push_sorted_keys(state, 2);
        // Backwards, so that eax comes before ax, and ax before al.
        for (auto i = static_cast<lua_Integer>(lua_rawlen(state, 3)); i > 0; --i, lua_settop(state, 3)) {
            lua_rawgeti(state, 3, i);
            lua_pushvalue(state, -1);
            lua_rawget(state, 2);
            read_call_input(state, inputs);
        }
    }
    Sandbox::of(state).charge(1000);
    const GuardPause pause; // guest code has its own budget
    const Cpu cpu = is_named ? draft_of(state).call(name, inputs) : draft_of(state).call_address(address, inputs);
    lua_createtable(state, 0, 8);
    for (const auto& [register_name, member] : general_registers) {
        lua_pushinteger(state, cpu.*member);
        lua_setfield(state, -2, register_name);
    }
    return 1;
}

int check(lua_State* state) {
    const std::string_view problem = check_text(state, 2);
    if (lua_toboolean(state, 1) == 0 && !draft_of(state).dry_run()) throw Error("check failed: {}", problem);
    return 0;
}

int again(lua_State* state) {
    draft_of(state).start_next_call();
    return 0;
}

int routine_address(lua_State* state) {
    lua_pushinteger(state, draft_of(state).routine_address(check_text(state, 2)));
    return 1;
}

} // namespace

lua_Integer to_integer(lua_State* state, int index, const char* what) {
    const int type = lua_type(state, index);
    if (type == LUA_TUSERDATA) return static_cast<const View*>(lua_touserdata(state, index))->address;
    if (type != LUA_TNUMBER) throw Error("{} must be an integer, but got {}", what, lua_typename(state, type));
    int whole = 0;
    const lua_Integer value = lua_tointegerx(state, index, &whole);
    if (whole == 0) throw Error("{} must be an integer, but got {}", what, lua_tonumber(state, index));
    return value;
}

u32 to_size(lua_State* state, int index) {
    const lua_Integer size = to_integer(state, index, "a size");
    if (size < 0 || size > Layout::window_size) throw Error("a size must be from 0 to 1 GiB, but got {}", size);
    return static_cast<u32>(size);
}

void set_functions(lua_State* state, Draft& draft, std::initializer_list<luaL_Reg> functions, int extra) {
    for (const auto& [name, function] : functions) {
        lua_pushlightuserdata(state, &draft);
        if (extra != 0) lua_pushvalue(state, extra);
        lua_pushcclosure(state, function, extra != 0 ? 2 : 1);
        lua_setfield(state, -2, name);
    }
}

void set_globals(lua_State* state, Draft& draft, std::initializer_list<luaL_Reg> functions) {
    lua_pushglobaltable(state);
    set_functions(state, draft, functions);
    lua_pop(state, 1);
}

void set_vacant_globals(lua_State* state, Draft& draft, std::initializer_list<luaL_Reg> functions) {
    lua_pushglobaltable(state);
    for (const luaL_Reg& function : functions) {
        lua_pushstring(state, function.name);
        const bool is_taken = lua_rawget(state, -2) != LUA_TNIL;
        lua_pop(state, 1);
        if (!is_taken) set_functions(state, draft, {function});
    }
    lua_pop(state, 1);
}

void push_metatable(lua_State* state, Draft& draft, std::initializer_list<luaL_Reg> methods, int extra) {
    lua_newtable(state);
    set_functions(state, draft, methods, extra);
    lua_pushboolean(state, 0);
    lua_setfield(state, -2, "__metatable");
}

void set_global_object(lua_State* state, Draft& draft, const char* name, std::initializer_list<luaL_Reg> methods,
                       int extra) {
    lua_newtable(state);
    push_metatable(state, draft, methods, extra);
    lua_setmetatable(state, -2);
    lua_setglobal(state, name);
}

void add_case_functions(Sandbox& sandbox, Draft& draft) {
    lua_State* state = sandbox.state();
    add_random_functions(state, draft);
    add_memory_functions(state, draft);
    add_records(state, draft);
    set_globals(state, draft,
                {{"stack", guarded<stack>},
                 {"x87", guarded<x87_stack>},
                 {"call", guarded<call>},
                 {"check", guarded<check>},
                 {"again", guarded<again>}});
    set_vacant_globals(state, draft, {{"exchange", guarded<exchange>}});
    set_global_object(state, draft, "reg",
                      {{"__index", guarded<read_register>}, {"__newindex", guarded<assign_register>}});
    set_global_object(state, draft, "routine", {{"__index", guarded<routine_address>}});
}

} // namespace podlift::harness::lua
