#pragma once

#include "lifter/flow/program.hpp"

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

} // namespace podlift::lifter
