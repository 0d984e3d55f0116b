#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "lifter/manifest/manifest.hpp"

namespace podlift::lifter::match {

// What a piece of Lua mentions.
struct LuaUses {
    std::set<std::string> variables; // that are not local
    std::set<std::string> strings;   // and NAME of routine.NAME: either may name a routine
    std::set<u64> numbers;
    std::set<std::string>
        paths; // that may name a function: "f", "table.f", ".method", or "table." for all of a table's

    void merge(const LuaUses& other);
};

// Tells from the text alone what an entry's Lua may use, so it errs on the side of too much.
class LuaIndex {
public:
    explicit LuaIndex(const std::vector<Script>& libraries);

    // In its own Lua, in the libraries outside their named functions, and in each function that any of that names.
    LuaUses uses_of(const RoutineEntry& entry) const;

private:
    LuaUses always_;
    std::map<std::string, LuaUses> functions_;
};

} // namespace podlift::lifter::match
