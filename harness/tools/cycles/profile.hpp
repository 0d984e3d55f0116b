#pragma once

#include <map>
#include <optional>
#include <string>

#include "harness/tools/cycles/processor.hpp"
#include "harness/tools/cycles/reasons.hpp"

namespace podlift::harness::cycles {

struct StallCost {
    u64 times = 0;
    u64 cycles = 0;

    bool operator==(const StallCost&) const = default;
};

struct InstructionProfile {
    std::string text;
    std::optional<Untimed> untimed;
    bool estimated = false; // its timing is the middle of a published range

    // These are sums over its runs.
    u64 in_u = 0;
    u64 in_v = 0;
    u64 cycles = 0; // stalls included; in V, only what it adds to the pair
    std::array<StallCost, stall_wordings.size()> stalls{};
    std::array<u64, alone_wordings.size()> alone{};

    u64 count() const { return in_u + in_v; }
    const StallCost& lost_to(Stall why) const { return stalls[static_cast<std::size_t>(why)]; }
    u64 times_alone(Alone why) const { return alone[static_cast<std::size_t>(why)]; }

    void charge(Stall why, u64 lost) {
        if (lost == 0) return;
        StallCost& cost = stalls[static_cast<std::size_t>(why)];
        ++cost.times;
        cost.cycles += lost;
        cycles += lost;
    }

    void merge(const InstructionProfile& other);
    bool operator==(const InstructionProfile&) const = default;
};

// An iteration runs from one arrival at the loop's head to the next, so the pass that leaves the loop is not one.
struct LoopProfile {
    Address last_branch = 0; // the highest that jumped back to the head
    u64 iterations = 0;
    u64 cycles = 0;
    u64 fastest = ~u64{0};
    u64 slowest = 0;
    std::map<u64, u64> lengths; // iterations by their cycles; only the commoner ones, if there are very many

    double mean() const { return static_cast<double>(cycles) / static_cast<double>(iterations); }
    std::optional<u64> typical() const; // the length of more than half the iterations

    void add(Address branch, u64 length);
    void merge(const LoopProfile& other);
    bool operator==(const LoopProfile&) const = default;
};

// What one run cost, or several together.
struct Profile {
    Processor processor = Processor::p54c;
    u64 cycles = 0;                                     // the sum over all instructions, and over all runs
    std::map<u64, u64> runs;                            // how many runs took each number of cycles
    std::map<Address, InstructionProfile> instructions; // those that ran
    std::map<Address, LoopProfile> loops;               // by head

    u64 run_count() const;
    u64 executed() const;
    bool is_complete() const; // no instruction went untimed

    // These give the cycles of one run, or 0 without any. The median of an even number is the lower of the middle two.
    u64 min() const { return runs.empty() ? 0 : runs.begin()->first; }
    u64 median() const;
    u64 max() const { return runs.empty() ? 0 : runs.rbegin()->first; }

    // Adds the runs of `other`. Throws Error if both have runs, on different processors.
    void merge(const Profile& other);
    bool operator==(const Profile&) const = default;
};

} // namespace podlift::harness::cycles
