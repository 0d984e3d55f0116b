#pragma once

#include <optional>
#include <vector>

#include "lifter/emit/parts.hpp"

namespace podlift::lifter {

// The target of a jump or branch that always has this one target.
std::optional<Address> fixed_target(const Site& site);

// A compiler puts the unlikely side of an `if` out of line. This gives the part's instructions in an order in which
// each run of them that only jumps lead to follows one of those. No run is cut.
std::vector<Address> with_side_blocks_in_place(const Program& program, const Part& part);

} // namespace podlift::lifter
