#pragma once

#include <exception>
#include <string>
#include <string_view>
#include <vector>

#include "harness/inputs/lua/arena.hpp"
#include "harness/inputs/lua/library.hpp"
#include "lifter/manifest/manifest.hpp"

namespace podlift::harness::lua {

// Work on this many bytes counts as one instruction.
inline constexpr u32 bytes_per_step = 16;

// A compiled script, by its reference in Lua's registry.
enum class Chunk : int {};

// A Lua state that cannot reach the host, behaves the same on every run, and has limits on time and memory.
class Sandbox {
public:
    static constexpr u64 step_limit = 100'000'000; // for each script that runs

    Sandbox();

    static Sandbox& of(lua_State* state) { return **static_cast<Sandbox**>(lua_getextraspace(state)); }
    lua_State* state() const { return state_; }

    void set(const char* global, u64 value);
    // Leaves a name that is already taken as it is.
    void define(const char* global, u64 value);

    // Both throw Error with the script's own file and line.
    Chunk compile(const lifter::Script& script);
    void run(Chunk chunk);

    // Lua knows scripts by tags, and this puts their files in the place of those.
    std::string with_file_names(std::string message) const;

    void take_snapshot();
    void restore_snapshot() { arena_.restore_snapshot(); }

    // Counts work toward the limit, and raises a Lua error past it.
    void charge(u64 steps);
    bool out_of_steps() const { return steps_ > step_limit; }

private:
    static void* allocate(void* self, void* block, std::size_t old_size, std::size_t new_size);
    [[noreturn]] void throw_error(int status, const lifter::Script& script);

    Arena arena_;
    lua_State* state_ = nullptr;
    u64 steps_ = 0;
    std::vector<std::pair<Chunk, lifter::Script>> scripts_;
};

// Makes a function's C++ exceptions into Lua errors, which give the caller's line.
template <int (*Function)(lua_State*)>
int guarded(lua_State* state) {
    try {
        return Function(state);
    } catch (const std::exception& error) {
        return luaL_error(state, "%s", error.what());
    }
}

inline std::string_view check_text(lua_State* state, int index) {
    std::size_t size = 0;
    const char* text = luaL_checklstring(state, index, &size);
    return {text, size};
}

// The keys of a table that are strings.
std::vector<std::string> names_in(lua_State* state, int table);

} // namespace podlift::harness::lua
