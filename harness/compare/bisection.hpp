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

// A slip that makes the original give all that the hand port gives.
struct Lookalike {
    std::vector<Address> addresses; // One line of a hand port often stands for several instructions.
    Address address = 0;            // the first of them that the case runs
    std::string disassembly;
    std::string fault;
    std::string what;
};

// A hand port's claim that does not hold.
struct FailedCheckpoint {
    SourceLine line;
    Address address = 0;
    u64 pass = 0;
    Difference difference;
    std::optional<SourceLine> last_sound; // the checkpoint that ran before it
    u64 passing_cases = 0;                // that it fails in too
};

// There is no lockstep with a hand port, so its mismatch is explained in other ways.
struct HandPortEvidence {
    std::optional<FailedCheckpoint> checkpoint;
    u64 sound_checkpoints = 0;
    std::vector<std::string> clues; // These say what tells the failing cases from those that pass.
    std::vector<Link> chain;        // from the culprit back
    std::vector<Lookalike> lookalikes;
    u64 failing_cases = 0, passing_cases = 0; // that the lookalikes were tried on
};

struct Bisection {
    std::optional<Culprit> culprit; // For a hand port it is the instruction that produced the first wrong value.
    std::string reason;             // why there is none
    std::optional<SourceLine> line;
    std::optional<Address> missing_setter; // The line reads flags that the statement for this instruction drops.
    std::optional<HandPortEvidence> hand_port;
};

} // namespace podlift::harness
