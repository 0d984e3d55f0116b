#pragma once

#include <set>

#include "harness/engines/engine.hpp"

namespace podlift::harness {

// The part of a case's memory that its calls come to. The patches have the bytes that the case starts with.
struct CaseFootprint {
    std::vector<Patch> reads;       // They are in the order of reading, and leave out the image's own bytes.
    std::vector<Patch> overwritten; // These are written before they are read.
    std::set<Address> pages;        // These are read or written.
    Result result;
};

CaseFootprint footprint_of(const Environment& environment, Engine& engine, const Case& start, u64 budget);

} // namespace podlift::harness
