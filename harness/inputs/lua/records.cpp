#include <algorithm>
#include <cctype>
#include <charconv>
#include <new>
#include <sstream>

#include "harness/inputs/lua/functions.hpp"
#include "harness/inputs/lua/library.hpp"
#include "support/error.hpp"
#include "support/spelling.hpp"

namespace podlift::harness::lua {

namespace {

// A record's functions share a table, their second upvalue. It has each field by name, as a view of a record at
// address 0 (with a count of 0 unless it is an array), and these by number.
constexpr int type_table = lua_upvalueindex(2);
enum Slot { size_slot = 1, record_metatable_slot, array_metatable_slot, set_slot };

void push_view(lua_State* state, const View& view) { new (lua_newuserdatauv(state, sizeof view, 0)) View(view); }

int give_view(lua_State* state, const View& view, Slot metatable) {
    push_view(state, view);
    lua_rawgeti(state, type_table, metatable);
    lua_setmetatable(state, -2);
    return 1;
}

// The field, of the record that is the first argument, whose name is at `key`.
View field_at(lua_State* state, int key) {
    const std::string_view name = check_text(state, key);
    lua_pushvalue(state, key);
    if (lua_rawget(state, type_table) == LUA_TNIL) {
        throw Error("the record has no field '{}'{}", name, nearest_hint(name, names_in(state, type_table)));
    }
    View field = *static_cast<const View*>(lua_touserdata(state, -1));
    lua_pop(state, 1);
    field.address += to_address(state, 1);
    return field;
}

void assign(lua_State* state, const View& field, int value) {
    if (field.count == 0) return store_value(state, *field.element, field.address, value);
    if (!lua_istable(state, value)) throw Error("an array takes a list, but got {}", luaL_typename(state, value));
    const lua_Unsigned size = lua_rawlen(state, value);
    if (size > field.count) throw Error("the list has {} values, and the array only {}", size, field.count);
    Sandbox::of(state).charge(size);
    for (u32 i = 0; i < size; ++i) {
        lua_rawgeti(state, value, i + 1);
        store_value(state, *field.element, field.address + i * field.element->size, -1);
        lua_pop(state, 1);
    }
}

bool is_key(lua_State* state, std::string_view name) {
    return lua_type(state, 2) == LUA_TSTRING && check_text(state, 2) == name;
}

int give_address(lua_State* state) {
    lua_pushinteger(state, to_address(state, 1));
    return 1;
}

int read_field(lua_State* state) {
    if (is_key(state, "address")) return give_address(state);
    if (is_key(state, "set")) {
        lua_rawgeti(state, type_table, set_slot);
        return 1;
    }
    const View field = field_at(state, 2);
    if (field.count != 0) return give_view(state, field, array_metatable_slot);
    push_loaded(state, *field.element, field.address);
    return 1;
}

int assign_field(lua_State* state) {
    assign(state, field_at(state, 2), 3);
    return 0;
}

int set_fields(lua_State* state) {
    constexpr int values = 2, keys = 3, key = 4, value = 5;
    luaL_checktype(state, values, LUA_TTABLE);
    lua_settop(state, values);
    push_sorted_keys(state, values); // fields may overlap, so the order matters
    for (lua_Integer i = 1; lua_rawgeti(state, keys, i) != LUA_TNIL; ++i, lua_settop(state, keys)) {
        lua_pushvalue(state, key);
        lua_rawget(state, values);
        assign(state, field_at(state, key), value);
    }
    lua_settop(state, 1);
    return 1;
}

const View& own_array(lua_State* state) { return *static_cast<const View*>(lua_touserdata(state, 1)); }

Address element_address(lua_State* state) {
    const View& array = own_array(state);
    const lua_Integer index = to_integer(state, 2, "an index");
    if (index < 0 || index >= array.count) throw Error("index {} is outside 0 to {}", index, array.count - 1);
    return array.address + static_cast<u32>(index) * array.element->size;
}

int read_element(lua_State* state) {
    if (is_key(state, "address")) return give_address(state);
    push_loaded(state, *own_array(state).element, element_address(state));
    return 1;
}

int assign_element(lua_State* state) {
    store_value(state, *own_array(state).element, element_address(state), 3);
    return 0;
}

int array_length(lua_State* state) {
    lua_pushinteger(state, own_array(state).count);
    return 1;
}

int make_view(lua_State* state) {
    const auto index = static_cast<u32>(lua_isnoneornil(state, 3) ? 0 : to_integer(state, 3, "an index"));
    const Address first = to_address(state, 2);
    lua_rawgeti(state, type_table, size_slot);
    return give_view(state, {first + index * static_cast<u32>(lua_tointeger(state, -1))}, record_metatable_slot);
}

// Reads a record's description into the table on top of the stack.
class RecordParser {
public:
    explicit RecordParser(lua_State* state) : state_(state) {}

    // Returns the record's size.
    u64 parse(std::string text) {
        std::ranges::replace(text, ',', ' ');
        std::istringstream groups(text);
        for (std::string group; std::getline(groups, group, ';'); type_ = nullptr) {
            std::istringstream words(group);
            for (std::string word; words >> word;) read_word(word);
        }
        return size_;
    }

private:
    static u32 number(std::string_view text, const std::string& word) {
        const bool hex = has_hex_prefix(text);
        u32 value = 0;
        const auto [end, error] =
            std::from_chars(text.data() + (hex ? 2 : 0), text.data() + text.size(), value, hex ? 16 : 10);
        if (error != std::errc() || end != text.data() + text.size()) throw Error("record: bad number in '{}'", word);
        return value;
    }

    void read_word(const std::string& word) {
        const auto types = scalars();
        if (word.starts_with('@')) {
            offset_ = number(std::string_view(word).substr(1), word);
        } else if (const auto type = std::ranges::find(types, word, &Scalar::name); type != types.end()) {
            type_ = &*type;
        } else if (type_ == nullptr) {
            throw Error("record: '{}' is not a type such as i32, u8 or f32", word);
        } else {
            add_field(word);
        }
        size_ = std::max(size_, offset_);
        if (size_ > Layout::window_size) throw Error("record: '{}' ends beyond 1 GiB", word);
    }

    void add_field(const std::string& word) {
        const std::string name = word.substr(0, word.find('['));
        const bool is_array = name != word;
        const auto is_letter = [](u8 letter) { return std::isalnum(letter) != 0 || letter == '_'; };
        const bool is_name = !name.empty() && (name[0] < '0' || name[0] > '9') && std::ranges::all_of(name, is_letter);
        if (!is_name || (is_array && !word.ends_with(']')))
            throw Error("record: '{}' is not a field such as x or x[4]", word);
        const u32 count = is_array ? number(word.substr(name.size() + 1, word.size() - name.size() - 2), word) : 0;
        if (is_array && count == 0) throw Error("record: the array '{}' is empty", word);
        if (lua_getfield(state_, -1, name.c_str()) != LUA_TNIL || name == "address" || name == "set") {
            throw Error("record: the name '{}' is already taken", name);
        }
        lua_pop(state_, 1);
        push_view(state_, {static_cast<Address>(offset_), type_, count});
        lua_setfield(state_, -2, name.c_str());
        offset_ += u64{std::max(count, 1U)} * type_->size;
    }

    lua_State* state_;
    const Scalar* type_ = nullptr;
    u64 offset_ = 0, size_ = 0;
};

int record(lua_State* state) {
    constexpr int shared = 2;
    const std::string description(check_text(state, 1));
    Draft& draft = draft_of(state);
    Sandbox::of(state).charge(100 + description.size());
    lua_settop(state, 1);
    lua_newtable(state);
    const auto size = static_cast<lua_Integer>(RecordParser(state).parse(description));

    lua_pushinteger(state, size);
    lua_rawseti(state, shared, size_slot);
    push_metatable(state, draft, {{"__index", guarded<read_field>}, {"__newindex", guarded<assign_field>}}, shared);
    lua_rawseti(state, shared, record_metatable_slot);
    push_metatable(
        state, draft,
        {{"__index", guarded<read_element>}, {"__newindex", guarded<assign_element>}, {"__len", array_length}});
    lua_rawseti(state, shared, array_metatable_slot);
    lua_pushlightuserdata(state, &draft);
    lua_pushvalue(state, shared);
    lua_pushcclosure(state, guarded<set_fields>, 2);
    lua_rawseti(state, shared, set_slot);

    lua_newtable(state);
    lua_pushinteger(state, size);
    lua_setfield(state, -2, "size");
    push_metatable(state, draft, {{"__call", guarded<make_view>}}, shared);
    lua_setmetatable(state, -2);
    return 1;
}

} // namespace

void add_records(lua_State* state, Draft& draft) { set_globals(state, draft, {{"record", guarded<record>}}); }

} // namespace podlift::harness::lua
