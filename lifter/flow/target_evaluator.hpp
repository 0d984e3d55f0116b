#pragma once

#include <functional>
#include <vector>

#include "lifter/flow/formula.hpp"
#include "lifter/isa/operation.hpp"

// The targets of a transfer as one path to it gives them. `path[0]` is the transfer, and the earlier instructions
// follow.
namespace podlift::lifter {

inline constexpr u32 max_table_entries = 4096;

// Evaluates the target with `index` for the value that is not known.
TargetSample sample_target(const Image& image, const std::vector<const Operation*>& path, u32 index);

// Offers `take` the entries of the table whose sample for index 0 is `first`.
// Unless a comparison bounds the table, it ends at an entry that is refused.
void walk_table(const Image& image, const std::vector<const Operation*>& path, const TargetSample& first,
                const std::function<bool(const TargetSample&)>& take);

// The step of the index from one entry to the next, given the samples for 0 and 1.
// It is more than 1 if the index was scaled beforehand.
u32 index_step(const TargetSample& first, const TargetSample& second);

// Whether an entry of a table without a bound is near enough to be a label of the jump's routine.
bool is_within_reach(Address jump, Address target);

// Position-independent code adds the GOT, from a register whose value may be out of sight.
Formula with_got_if_needed(const Image& image, const Formula& formula);

} // namespace podlift::lifter
