#include <algorithm>
#include <array>
#include <bit>

#include "harness/inputs/lua/functions.hpp"
#include "support/error.hpp"

namespace podlift::harness::lua {

namespace {

using Kind = Scalar::Kind;

constexpr Scalar scalar_types[] = {{"u8", 1, Kind::unsigned_integer},
                                   {"u16", 2, Kind::unsigned_integer},
                                   {"u32", 4, Kind::unsigned_integer},
                                   {"i8", 1, Kind::signed_integer},
                                   {"i16", 2, Kind::signed_integer},
                                   {"i32", 4, Kind::signed_integer},
                                   {"i64", 8, Kind::signed_integer},
                                   {"f32", 4, Kind::real},
                                   {"f64", 8, Kind::real}};

constexpr u32 max_alignment = 0x1000000;

const Scalar& own_type(lua_State* state) { return scalar_types[lua_tointeger(state, lua_upvalueindex(2))]; }

int load_scalar(lua_State* state) {
    push_loaded(state, own_type(state), to_address(state, 2));
    return 1;
}

int store_scalar(lua_State* state) {
    store_value(state, own_type(state), to_address(state, 2), 3);
    return 0;
}

int buffer(lua_State* state) {
    const u32 size = to_size(state, 1);
    const auto alignment = static_cast<u64>(luaL_optinteger(state, 2, 4));
    if (!std::has_single_bit(alignment) || alignment > max_alignment) {
        throw Error("an alignment must be a power of two up to {:#x}", max_alignment);
    }
    lua_pushinteger(state, draft_of(state).add_buffer(size, static_cast<u32>(alignment)));
    return 1;
}

int map(lua_State* state) {
    const u32 size = to_size(state, 2);
    Sandbox::of(state).charge(size / page_size);
    draft_of(state).map(to_address(state, 1), size);
    lua_settop(state, 1);
    return 1;
}

int file(lua_State* state) {
    const std::string name(check_text(state, 1));
    const std::string_view contents = draft_of(state).file(name);
    const std::size_t offset = lua_isnoneornil(state, 2) ? 0 : to_size(state, 2);
    const std::size_t rest = contents.size() - std::min(offset, contents.size());
    const std::size_t size = lua_isnoneornil(state, 3) ? rest : to_size(state, 3);
    if (offset > contents.size() || size > rest)
        throw Error("the file '{}' has {} bytes, and {} are asked for from {} on", name, contents.size(), size, offset);
    lua_pushlstring(state, contents.data() + offset, size);
    return 1;
}

int read_only(lua_State* state) {
    draft_of(state).memory.make_read_only(to_address(state, 1));
    lua_settop(state, 1);
    return 1;
}

int put(lua_State* state) {
    const Address address = to_address(state, 1);
    luaL_checktype(state, 2, LUA_TSTRING);
    const std::string_view text = check_text(state, 2);
    Sandbox::of(state).charge(text.size() / bytes_per_step);
    draft_of(state).memory.store(address, {reinterpret_cast<const u8*>(text.data()), text.size()});
    return 0;
}

int get(lua_State* state) {
    const Address address = to_address(state, 1);
    const u32 size = to_size(state, 2);
    Sandbox::of(state).charge(size / bytes_per_step);
    luaL_Buffer text;
    draft_of(state).memory.load(address, {reinterpret_cast<u8*>(luaL_buffinitsize(state, &text, size)), size});
    luaL_pushresultsize(&text, size);
    return 1;
}

int fill(lua_State* state) {
    const Address address = to_address(state, 1);
    const u32 size = to_size(state, 2);
    const Bytes bytes(std::min(size, page_size), static_cast<u8>(to_integer(state, 3, "a byte")));
    Sandbox::of(state).charge(size / bytes_per_step);
    for (u32 done = 0; done < size; done += page_size) {
        draft_of(state).memory.store(address + done, std::span(bytes).first(std::min(size - done, page_size)));
    }
    return 0;
}

int watch(lua_State* state) {
    draft_of(state).watch({std::string(check_text(state, 1)), to_address(state, 2), to_size(state, 3)});
    return 0;
}

int frame(lua_State* state) {
    const auto pitch = lua_isnoneornil(state, 6) ? std::nullopt : std::optional(to_size(state, 6));
    const FrameShape shape = frame_shape(to_size(state, 3), to_size(state, 4), check_text(state, 5), pitch);
    draft_of(state).watch({std::string(check_text(state, 1)), to_address(state, 2), shape.size(), shape});
    return 0;
}

} // namespace

std::span<const Scalar> scalars() { return scalar_types; }

void push_loaded(lua_State* state, const Scalar& type, Address address) {
    u64 bits = 0;
    draft_of(state).memory.load(address, {reinterpret_cast<u8*>(&bits), type.size});
    if (type.kind == Kind::real) {
        lua_pushnumber(state,
                       type.size == 4 ? std::bit_cast<float>(static_cast<u32>(bits)) : std::bit_cast<double>(bits));
    } else {
        const unsigned spare_bits = type.kind == Kind::signed_integer ? 64 - 8 * type.size : 0;
        lua_pushinteger(state, static_cast<i64>(bits << spare_bits) >> spare_bits);
    }
}

void store_value(lua_State* state, const Scalar& type, Address address, int value) {
    u64 bits = 0;
    if (type.kind != Kind::real) {
        bits = to_integer(state, value, "the value to store");
    } else if (lua_type(state, value) == LUA_TNUMBER) {
        const double number = lua_tonumber(state, value);
        bits = type.size == 4 ? std::bit_cast<u32>(static_cast<float>(number)) : std::bit_cast<u64>(number);
    } else {
        throw Error("the value to store must be a number, but got {}", luaL_typename(state, value));
    }
    draft_of(state).memory.store(address, {reinterpret_cast<const u8*>(&bits), type.size});
}

void add_memory_functions(lua_State* state, Draft& draft) {
    set_globals(state, draft,
                {{"buffer", guarded<buffer>},
                 {"readonly", guarded<read_only>},
                 {"put", guarded<put>},
                 {"get", guarded<get>},
                 {"fill", guarded<fill>},
                 {"watch", guarded<watch>}});
    set_vacant_globals(state, draft, {{"frame", guarded<frame>}, {"map", guarded<map>}, {"file", guarded<file>}});
    for (const Scalar& type : scalar_types) {
        lua_pushinteger(state, &type - scalar_types);
        set_global_object(state, draft, type.name,
                          {{"__index", guarded<load_scalar>}, {"__newindex", guarded<store_scalar>}},
                          lua_gettop(state));
        lua_pop(state, 1);
    }
}

} // namespace podlift::harness::lua
