#pragma once

#include <map>
#include <set>

#include "lifter/flow/program.hpp"

namespace podlift::lifter {

// The addresses at which another function may start.
struct Boundaries {
    std::set<Address> routines;                      // the manifest's, and imports
    std::set<Address> symbols;                       // exports, and what thunks lead to
    std::map<Address, std::set<Address>> pointed_to; // for each jump, the targets for which it is a thunk

    bool contains(Address address) const { return routines.contains(address) || symbols.contains(address); }
};

// Whether it is an indirect or patched jump, branch or call, or a return.
bool has_computed_target(const Site& site);

// Makes labels of the boundaries that lie inside a routine, and drops the functions that `entries` then do not reach.
void settle_bodies(Program& program, const std::set<Address>& entries, const Boundaries& boundaries);

} // namespace podlift::lifter
