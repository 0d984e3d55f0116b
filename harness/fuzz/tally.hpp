#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "harness/compare/describe.hpp"
#include "harness/engine/deviations.hpp"

namespace podlift::harness {

// A way in which cases ended on both sides, other than by returning.
struct Ending {
    Reason reason = Reason::returned;
    Address address = 0; // 0 for a jump to where there is no code, which has no end of addresses

    auto operator<=>(const Ending&) const = default;
};

// The case that ended a campaign.
struct Failure {
    u64 index = 0;
    std::string problem; // for an error; a mismatch has `differences`
    std::vector<Difference> differences;
    std::set<Address> reached;
};

// What some of a routine's cases have shown. The sum does not depend on how they were shared out.
struct Tally {
    u64 cases = 0;
    u64 returned = 0;
    u64 exhausted = 0;
    u64 overruled = 0; // Unicorn, by the host CPU
    std::map<Ending, u64> endings;
    std::set<Address> reached;
    std::set<Address> undefined_reads;
    std::vector<u64> expectations; // how often each of the entry's held
    Corrections corrections;
    lifter::CodeHints lessons;
    std::optional<Failure> failure; // the one with the lowest index

    void add(const Tally& other);
};

} // namespace podlift::harness
