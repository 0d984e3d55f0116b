#include "harness/inputs/lua/sandbox.hpp"

#include <algorithm>
#include <boost/algorithm/string/replace.hpp>

#include "harness/inputs/lua/library.hpp"
#include "harness/process/guard.hpp"
#include "support/error.hpp"
#include "support/spelling.hpp"

namespace podlift::harness::lua {

namespace {

constexpr int hook_interval = 10'000;
constexpr std::size_t large_block = 4096;

// Lua cuts long file names short, so scripts go by a tag until a message leaves the sandbox.
constexpr std::string_view tag_prefix = "<script ";
std::string script_tag(std::size_t number) { return fmt::format("{}{}>", tag_prefix, number); }

void count_steps(lua_State* state, lua_Debug*) { Sandbox::of(state).charge(hook_interval); }

int undefined_global(lua_State* state) {
    const std::string_view name = check_text(state, 2);
    if (name == "case") throw Error("'case' exists only in `inputs`");
    for (const char* barred :
         {"io", "os", "package", "require", "debug", "dofile", "loadfile", "collectgarbage", "coroutine", "print"}) {
        if (name == barred) throw Error("'{}' is not available in the sandbox", name);
    }
    throw Error("undefined global '{}'{}", name, nearest_hint(name, names_in(state, 1)));
}

// Makes sure that a message starts with a place, and adds the outermost one if that is in another script.
int locate_error(lua_State* state) {
    std::string message = lua_isstring(state, 1) != 0
                              ? lua_tostring(state, 1)
                              : fmt::format("error() was called with a {} value", luaL_typename(state, 1));
    std::string source, place;
    lua_Debug frame{};
    constexpr int deepest = 200;
    for (int level = 1; level < deepest && lua_getstack(state, level, &frame) != 0; ++level) {
        lua_getinfo(state, "Sl", &frame);
        if (!std::string_view(frame.short_src).starts_with(tag_prefix)) continue;
        source = frame.short_src;
        place = fmt::format("{}:{}", source, frame.currentline);
        if (!message.starts_with(tag_prefix)) message.insert(0, place + ": ");
    }
    if (!message.starts_with(source)) message += fmt::format(" (called from {})", place);
    lua_pushlstring(state, message.data(), message.size());
    return 1;
}

} // namespace

std::vector<std::string> names_in(lua_State* state, int table) {
    std::vector<std::string> names;
    for (lua_pushnil(state); lua_next(state, table) != 0; lua_pop(state, 1)) {
        if (lua_type(state, -2) == LUA_TSTRING) names.emplace_back(lua_tostring(state, -2));
    }
    std::ranges::sort(names);
    return names;
}

// One instruction can build a huge string, so large blocks count as work, and bring the next check forward.
void* Sandbox::allocate(void* self, void* block, std::size_t old_size, std::size_t new_size) {
    auto& sandbox = *static_cast<Sandbox*>(self);
    if (new_size >= large_block && new_size <= Arena::capacity) {
        sandbox.steps_ += new_size / bytes_per_step;
        if (sandbox.out_of_steps()) lua_sethook(sandbox.state_, count_steps, LUA_MASKCOUNT, 1);
    }
    return sandbox.arena_.reallocate(block, old_size, new_size);
}

Sandbox::Sandbox() {
    state_ = lua_newstate(allocate, this);
    *static_cast<Sandbox**>(lua_getextraspace(state_)) = this;
    open_library(state_);
    lua_pushglobaltable(state_);
    lua_newtable(state_);
    lua_pushcfunction(state_, guarded<undefined_global>);
    lua_setfield(state_, -2, "__index");
    lua_pushboolean(state_, 0);
    lua_setfield(state_, -2, "__metatable");
    lua_setmetatable(state_, -2);
    lua_settop(state_, 0);
}

void Sandbox::set(const char* global, u64 value) {
    lua_pushinteger(state_, static_cast<lua_Integer>(value));
    lua_setglobal(state_, global);
}

void Sandbox::define(const char* global, u64 value) {
    lua_pushglobaltable(state_);
    lua_pushstring(state_, global);
    if (lua_rawget(state_, -2) == LUA_TNIL) set(global, value);
    lua_pop(state_, 2);
}

Chunk Sandbox::compile(const lifter::Script& script) {
    const std::string name = "=" + script_tag(scripts_.size());
    scripts_.push_back({Chunk{LUA_NOREF}, {"", script.file, script.first_line}});
    const int status = load_text(state_, std::string(script.first_line - 1, '\n') + script.text, name.c_str());
    if (status != LUA_OK) throw_error(status, scripts_.back().second);
    return scripts_.back().first = Chunk{luaL_ref(state_, LUA_REGISTRYINDEX)};
}

void Sandbox::run(Chunk chunk) {
    steps_ = 0;
    lua_sethook(state_, count_steps, LUA_MASKCOUNT, hook_interval);
    lua_pushcfunction(state_, locate_error);
    lua_rawgeti(state_, LUA_REGISTRYINDEX, static_cast<int>(chunk));
    // One call of the library, such as a pattern match, can take any time in a single instruction.
    constexpr std::chrono::seconds time_limit{20};
    int status = LUA_OK;
    const Outcome outcome = run_guarded(time_limit, [&] { status = lua_pcall(state_, 0, 0, -2); });
    if (status != LUA_OK || !outcome.returned()) {
        const lifter::Script& script =
            std::ranges::find(scripts_, chunk, &std::pair<Chunk, lifter::Script>::first)->second;
        if (outcome.returned()) throw_error(status, script);
        if (outcome.reason == Reason::crash)
            throw Error("{}:{}: Lua crashed with signal {}", script.file, script.first_line, outcome.detail);
        throw Error("{}:{}: Lua is over its limit of {} seconds", script.file, script.first_line, time_limit.count());
    }
    lua_settop(state_, 0);
}

void Sandbox::throw_error(int status, const lifter::Script& script) {
    std::string message = status == LUA_ERRMEM
                              ? fmt::format("Lua is over its limit of {} MiB of memory", Arena::capacity >> 20)
                              : lua_tostring(state_, -1);
    lua_settop(state_, 0);
    if (!message.starts_with(tag_prefix)) message = fmt::format("{}:{}: {}", script.file, script.first_line, message);
    throw Error("{}", with_file_names(std::move(message)));
}

std::string Sandbox::with_file_names(std::string message) const {
    for (std::size_t number = 0; number < scripts_.size(); ++number)
        boost::replace_all(message, script_tag(number), scripts_[number].second.file);
    return message;
}

void Sandbox::take_snapshot() {
    lua_gc(state_, LUA_GCCOLLECT);
    arena_.take_snapshot();
}

void Sandbox::charge(u64 steps) {
    steps_ += std::min(steps, step_limit + 1);
    if (!out_of_steps()) return;
    lua_pushfstring(state_, "Lua is over its limit of %I instructions", static_cast<lua_Integer>(step_limit));
    lua_error(state_);
}

} // namespace podlift::harness::lua
