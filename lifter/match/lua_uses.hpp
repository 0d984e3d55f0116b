#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "lifter/manifest/manifest.hpp"

namespace podlift::lifter::match {

// Holds what a piece of Lua mentions.
struct LuaUses {
    std::set<std::string> variables; // Locals are left out.
    std::set<std::string> strings;   // NAME of routine.NAME counts too, since either may name a routine.
    std::set<u64> numbers;
    // A path may name a function: "f", "table.f", ".method", or "table." for all of a table's.
    std::set<std::string> paths;

    void merge(const LuaUses& other);
};

// Tells from the text alone what an entry's Lua may use, so it errs on the side of too much.
class LuaIndex {
public:
    explicit LuaIndex(const std::vector<Script>& libraries);

    // Looks in the entry's Lua, in the libraries outside their named functions, and in each function that those name.
    LuaUses uses_of(const RoutineEntry& entry) const;

private:
    LuaUses always_;
    std::map<std::string, LuaUses> functions_;
};

} // namespace podlift::lifter::match
