#pragma once

#include <optional>
#include <string>
#include <vector>

#include "harness/compare/describe.hpp"
#include "harness/compare/oracle.hpp"
#include "harness/port/lifted_engine.hpp"
#include "harness/port/source_index.hpp"

namespace podlift::harness {

// The first instruction whose effect differs and matters.
struct Culprit {
    Address address = 0;
    std::string disassembly;
    u64 execution = 0; // how many times it had run, this time included
    u64 step = 0;      // the same for all instructions
    std::vector<std::string> inputs;
    std::vector<Difference> results;
    std::vector<std::string> history; // the few instructions before it
    bool reads_undefined_flag = false;
};

struct Bisection {
    std::optional<Culprit> culprit;
    std::string reason; // why there is none
    std::optional<SourceLine> line;
};

// Runs a traced port in lockstep with the oracle. Each difference is followed from the instruction that made it to
// those that read it, so that one which dies unread is passed over.
Bisection bisect(const Environment& environment, Oracle& oracle, LiftedEngine& traced, const SourceIndex& index,
                 const Case& failing, u64 budget, PoppedRegisters popped);

} // namespace podlift::harness
