#pragma once

#include "harness/engines/address_table.hpp"
#include "harness/subject/port/source_index.hpp"
#include "harness/trace/comparison.hpp"
#include "lifter/analysis/flag_plan.hpp"

namespace podlift::harness {

// A port leaves out the flags that nothing reads, and tests operands in the place of others. This says what can be
// known of its flags between two instructions. It goes by the text as it is, in which the user may have put some back.
class PortFlags {
public:
    PortFlags(const lifter::FlagPlan::Uses& uses, const SourceIndex& index) : uses_(uses), index_(index) {}

    // Adds those that the operands imply to a port that stands before the instruction at eip.
    // Gives the mask of the flags that mean nothing even so.
    u32 complete(Cpu& cpu, const Space& memory);

    // The flags that the original's instruction sets and its statement does not.
    u32 dropped_at(const lifter::Site& site) const;

    // If the user has made a condition read flags that were dropped, this is the instruction that would set them.
    std::optional<Address> missing_setter_of(Address condition) const;
    // A condition may look at the operands although their setter keeps its flags for others. If so, these are they.
    const std::optional<ImpliedFlags>& operands_beside_flags(Address condition) { return known_at(condition).beside; }

private:
    struct Known {
        u32 meaningless = 0;
        u32 implied = 0;
        std::optional<ImpliedFlags> source, beside;
    };

    const Known& known_at(Address address);
    Known find(Address address) const;

    const lifter::FlagPlan::Uses& uses_;
    const SourceIndex& index_;
    AddressTable<Known> known_;
};

} // namespace podlift::harness
