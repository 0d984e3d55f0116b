#pragma once

#include <string>
#include <vector>

#include "harness/inputs/automatic/roles.hpp"

namespace podlift::harness::automatic {

// What a run starts from, besides its inputs.
struct Frame {
    u64 base = 0;     // the index of the generator's case that it is laid over
    u64 x87_seed = 0; // of the x87 stack
    int x87_inputs = 0;
    u32 pointers = 0; // how many have been handed out
};

struct Sample {
    Frame frame;
    Trace trace;
};

// What a search has found. It depends on the binary, the entry and the seed alone.
struct Corpus {
    Roles roles;
    std::vector<Sample> samples;
    std::vector<std::size_t> replays; // the samples that become cases as they are
    std::vector<Address> areas;       // that were mapped because the routine came to them
    u64 step_limit = 0;               // that most runs return within
    bool takes_input = true;
    u64 runs = 0;
};

} // namespace podlift::harness::automatic
