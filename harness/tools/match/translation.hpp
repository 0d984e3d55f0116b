#pragma once

#include "harness/engines/engine.hpp"
#include "lifter/match/matcher.hpp"

namespace podlift::harness {

// Something that the two builds left differently.
struct BuildDifference {
    std::string what, before, after;
};

// One build at the end of a case.
struct BuildRun {
    const Case& start;
    const Result& result;
    const Space& memory;
    u32 undefined_flags = 0;
};

// Compares the states of two builds, in which the same thing has two addresses.
class Translation {
public:
    explicit Translation(const lifter::match::Matcher& matcher) : matcher_(matcher) {}

    // They are equal, or are the two addresses of one thing.
    bool same_value(u32 before, u32 after) const;

    // Where a byte of the old build's memory most likely is in the new one's.
    Address moved(Address before) const { return counterparts(Side::before, before)[0]; }

    // The first of: the outcome, calls of stubs, memory other than the dead stack, registers, these flags, the x87.
    std::optional<BuildDifference> first_difference(const BuildRun& before, const BuildRun& after, u32 flags) const;

private:
    using Side = lifter::match::Side;

    std::array<Address, 2> counterparts(Side side, Address address) const;
    bool same_byte(const Space& before, Address old_address, const Space& after, Address new_address) const;
    bool same_call(const RecordedCall& before, const RecordedCall& after) const;
    std::optional<BuildDifference> in_memory(Side writer, const BuildRun& before, const BuildRun& after) const;

    const lifter::match::Matcher& matcher_;
};

} // namespace podlift::harness
