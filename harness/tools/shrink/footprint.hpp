#pragma once

#include <set>

#include "harness/engines/engine.hpp"

namespace podlift::harness {

// The part of a case's memory that its calls come to.
struct CaseFootprint {
    std::vector<Patch> reads; // what they find there, in the order of reading; not the image's own bytes
    std::set<Address> pages;  // read, written or watched
};

CaseFootprint footprint_of(const Environment& environment, Engine& engine, const Case& start, u64 budget);

} // namespace podlift::harness
