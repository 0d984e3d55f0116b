#pragma once

#include <array>

#include "harness/subject/case_source.hpp"

namespace podlift::harness {

// Memory of the image that an instruction indexed into, and that was zero every time.
struct ZeroTable {
    Address reader = 0;
    Address first = 0, last = 0; // the table's start as far as the code shows it, and the highest address read
};

// How well some cases exercise a routine.
struct Yield {
    u64 results = 0; // the cases that returned or ended in a listed fault
    u64 covered = 0;

    auto operator<=>(const Yield&) const = default;
};

// What a few of an entry's cases show when they run on Unicorn.
struct Probe {
    u64 cases = 0;
    Yield yield;
    std::vector<ZeroTable> zero_tables;
    std::vector<Address> zeros_before_a_bad_end; // They are in the image, and the last that was read comes first.
    // If the cases do clearly better when register n gets the value that the entry gives register better_from[n].
    std::optional<std::array<unsigned, 8>> better_from;
    Yield better_yield;
};

// Throws Error if the entry's Lua fails.
Probe probe(const Subject& subject, const ListedRoutine& routine, const CaseOptions& options);

} // namespace podlift::harness
