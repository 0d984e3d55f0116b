#pragma once

#include <functional>

#include "lifter/flow/program.hpp"
#include "lifter/flow/target_evaluator.hpp"

namespace podlift::lifter {

struct IndirectTargets {
    std::set<Address> targets;
    std::set<Address> tables;
    bool through_pointer = false; // the one target is what a fixed slot holds in the image
};

// Where the jump, call or return `path[0]` can go, judging by the instructions before it, latest first.
// It is a forecast: the port dispatches on the real target, and one that is missing here is a trap.
IndirectTargets find_indirect_targets(const Image& image, const Program& known,
                                      const std::vector<const Instruction*>& path);

// Offers `take` the entries of the table whose sample for index 0 is `first`.
// Unless a comparison bounds the table, it ends at an entry that is refused.
void walk_table(const Image& image, const std::vector<const Instruction*>& path, const TargetSample& first,
                const std::function<bool(const TargetSample&)>& take);

// Whether an entry of a table without a bound is near enough to be a label of the jump's routine.
bool is_within_reach(Address jump, Address target);

} // namespace podlift::lifter
