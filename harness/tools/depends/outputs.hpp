#pragma once

#include <set>

#include "harness/tools/depends/areas.hpp"

namespace podlift::harness {

// A case and what it has left.
struct FinishedRun {
    const Case& start;
    std::vector<Result> results; // of each call that ran
    const Space& memory;
};

// A byte of memory that two runs did not start with alike.
struct ChangedInput {
    u8 original = 0;
    u8 flipped = 0; // these bits
};

struct RunChange {
    std::vector<u32> undefined_flags; // at the end of each of the original's calls
    std::map<Address, ChangedInput> memory;
};

// The names of the outputs in which two runs differ: registers, flags and the x87 stack after each call, what stubs
// were given, and memory at the end. These are no outputs: a changed input that was left where it was, the stack below
// esp, popped x87 registers and the x87 status word.
std::set<std::string> changed_outputs(const FinishedRun& original, const FinishedRun& other, const RunChange& change,
                                      const AreaMap& areas);

} // namespace podlift::harness
