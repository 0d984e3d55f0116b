#pragma once

#include <span>

#include "harness/inputs/draft/draft.hpp"
#include "harness/inputs/lua/sandbox.hpp"

// The names that podlift adds to Lua. Each function has the draft as its first upvalue.
namespace podlift::harness::lua {

void add_case_functions(Sandbox& sandbox, Draft& draft);

void add_random_functions(lua_State* state, Draft& draft);
void add_memory_functions(lua_State* state, Draft& draft);
void add_records(lua_State* state, Draft& draft);

inline Draft& draft_of(lua_State* state) { return *static_cast<Draft*>(lua_touserdata(state, lua_upvalueindex(1))); }

// Puts functions into the table on top of the stack. Their second upvalue is the value at `extra`, if there is one.
void set_functions(lua_State* state, Draft& draft, std::initializer_list<luaL_Reg> functions, int extra = 0);
void set_globals(lua_State* state, Draft& draft, std::initializer_list<luaL_Reg> functions);
// Many a binary has a global called `frame` or `map`, and with this one the manifest's comes first.
void set_vacant_globals(lua_State* state, Draft& draft, std::initializer_list<luaL_Reg> functions);
// Pushes a metatable that scripts cannot reach.
void push_metatable(lua_State* state, Draft& draft, std::initializer_list<luaL_Reg> methods, int extra = 0);
void set_global_object(lua_State* state, Draft& draft, const char* name, std::initializer_list<luaL_Reg> methods,
                       int extra = 0);

// One of u8, i16, f32 and so on.
struct Scalar {
    enum class Kind { unsigned_integer, signed_integer, real };
    const char* name;
    u32 size;
    Kind kind;
};

std::span<const Scalar> scalars();
void push_loaded(lua_State* state, const Scalar& type, Address address);
void store_value(lua_State* state, const Scalar& type, Address address, int value);

// The only userdata that scripts see: a record in guest memory, or an array field of one.
struct View {
    Address address = 0;
    const Scalar* element = nullptr; // of an array
    u32 count = 0;
};

// A whole number, or a view's address. Throws Error that calls the value `what`.
lua_Integer to_integer(lua_State* state, int index, const char* what);

inline Address to_address(lua_State* state, int index) {
    return static_cast<Address>(to_integer(state, index, "an address"));
}

// Throws Error unless it is from 0 to 1 GiB.
u32 to_size(lua_State* state, int index);

// `eax = 1` only sets a variable of Lua, and leaves junk in the register. These two catch that slip, and still allow a
// variable such as `dx` that is meant as one.
// Call this one once the manifest's globals are defined, and before any script runs.
void watch_register_variables(Sandbox& sandbox);

// Call this at the end of a case. Throws Error, with the file and line, if a variable has the name of a register that
// the case has not assigned, and either that is a whole register or nothing has read the variable.
void check_register_variables(const Sandbox& sandbox, const Draft& draft);

} // namespace podlift::harness::lua
