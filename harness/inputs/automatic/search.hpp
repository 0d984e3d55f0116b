#pragma once

#include "harness/engines/environment.hpp"
#include "harness/inputs/automatic/ground.hpp"

namespace podlift::harness::automatic {

// Finds out what the routine's inputs are, and keeps the runs that do something new. It is bounded by counts of runs
// and of instructions. Over written inputs, the replays are the few samples that take every branch, and some in
// which an input that the Lua holds constant has another value.
Corpus search(const Environment& environment, Ground& ground, const lifter::RoutineEntry& entry, u64 seed);

} // namespace podlift::harness::automatic
