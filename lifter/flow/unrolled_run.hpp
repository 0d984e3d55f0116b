#pragma once

#include <optional>
#include <set>

#include "lifter/image/image.hpp"

namespace podlift::lifter {

// Code in which the same kinds of instruction come again and again.
struct UnrolledRun {
    std::set<Address> starts; // of its instructions, with its end if the last one runs on
    u32 period = 0;           // the bytes of one repetition
    u32 repetitions = 0;
    bool runs_on = true; // each repetition falls into the next
};

// The longest run that starts at `anchor`, ends there or passes it, and whose period is a multiple of `stride`.
std::optional<UnrolledRun> find_run(const Image& image, Address anchor, u32 stride);

// The starts of the instructions from `first` on, below `limit`, up to one that may not go on to the next.
std::set<Address> straight_line(const Image& image, Address first, Address limit);

} // namespace podlift::lifter
