#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "harness/compare/describe.hpp"
#include "harness/engines/deviations.hpp"

namespace podlift::harness {

// A way in which cases ended on both sides, other than by returning.
struct Ending {
    Reason reason = Reason::returned;
    Address address = 0; // 0 for a jump to where there is no code, which has no end of addresses
    Address import = 0;  // the import that was called, or used as a variable
    Address handler = 0; // the exception handler that Windows would have run for this fault

    auto operator<=>(const Ending&) const = default;
};

// The case that ended a campaign.
struct Failure {
    u64 index = 0;
    std::string problem; // for an error; a mismatch has `differences`
    std::vector<Difference> differences;
    std::set<Address> reached;
    bool is_timed_out = false;
    u64 steps = 0; // that the oracle took
};

// What some of a routine's cases have shown. The sum does not depend on how they were shared out.
struct Tally {
    u64 cases = 0;
    u64 returned = 0;
    u64 exhausted = 0;
    u64 astray = 0;   // led into junk by automatic inputs
    u64 unjudged = 0; // they differed, as two processors might
    // These are the further cases of each kind that returned. The counts above do not include them.
    u64 searched = 0, direct = 0, varied = 0, after_recorded = 0;
    u64 overruled = 0; // Unicorn, by the host CPU
    std::map<Ending, u64> endings;
    std::set<Address> reached;
    std::set<Address> undefined_causes; // instructions whose undefined flags or results reach a result
    std::set<u16> control_words;
    std::vector<u64> expectations; // how often each of the entry's held
    Corrections corrections;
    lifter::CodeHints lessons;
    std::optional<Failure> failure;     // the one with the lowest index
    bool is_cut_short = false;          // by an interruption
    bool has_stored_among_code = false; // A port that has more code built in may refuse such a store.

    u64 further() const { return searched + direct + varied + after_recorded; }

    void add(const Tally& other);
    // Adds all but the counts, for cases that need not be like a real caller's.
    void add_discoveries(const Tally& other);
};

} // namespace podlift::harness
