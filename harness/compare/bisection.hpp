#pragma once

#include <optional>
#include <string>
#include <vector>

#include "harness/compare/describe.hpp"

// The explanation of a mismatch.
namespace podlift::harness {

struct SourceLine {
    std::string file;
    int number = 0;
    std::string text;
};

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

// An instruction of the original that a value came through, at its last run that mattered.
struct Link {
    Address address = 0;
    std::string disassembly;
    u64 execution = 0;
    u64 step = 0;
    std::vector<std::string> inputs;
    std::vector<std::string> from_case; // the inputs that no instruction had written
};

// A planted fault that makes the original go wrong as the port does.
struct Lookalike {
    Address address = 0;
    std::string disassembly;
    std::string fault;
    std::string what;
    bool is_exact = false; // in all that is compared, not just in the first wrong value
};

struct Bisection {
    std::optional<Culprit> culprit;
    std::string reason; // why there is none
    std::optional<SourceLine> line;

    // A hand port has no lockstep. Its culprit is the original instruction that produced the first wrong value.
    bool is_of_hand_port = false;
    std::vector<Link> chain; // from the culprit back
    std::vector<Lookalike> lookalikes;
};

} // namespace podlift::harness
