#pragma once

#include "harness/compare/bisection.hpp"
#include "harness/compare/differences.hpp"
#include "harness/subject/case_source.hpp"
#include "harness/subject/routine_trial.hpp"

namespace podlift::harness {

// A case that has been run on the oracle and on the hand port.
struct Sample {
    Case start; // It ends with the call that differs, if one does.
    bool fails = false;
    std::set<Address> reached;
    u64 steps = 0;
    u64 budget = 0; // that is enough for a run which goes nearly the same way
    Undefined undefined;

    std::size_t last_call() const { return start.next_calls.size(); }
};

// Runs a hand port and the oracle side by side.
struct SampleRunner : RoutineTrial {
    using RoutineTrial::RoutineTrial;

    // Nothing if the original does not end.
    std::optional<Sample> run(Case start);
    void run_port_alone(const Sample& sample);

    // Gives the places in which the port's last result differs from this one.
    std::vector<Place> differences_from(const Side& side, const Undefined& undefined);

    Result expected, actual; // of the last call that each has run
};

// The failing case comes first. More follow from the source, until enough of them fail and enough pass.
std::vector<Sample> gather_samples(SampleRunner& runner, const Sample& failing, CaseSource* source);

// Gives sentences on what the failing samples share and few others do, and the instructions that those are about.
struct Contrast {
    std::vector<std::string> clues;
    std::set<Address> suspects;
};
Contrast contrast(const std::vector<Sample>& samples, const lifter::Program& program);

// Holds a hand port's checkpoints against the original in the first sample, and notes the first that is wrong.
// `engine` has the build with checkpoints.
void check_checkpoints(LiftedEngine& engine, SampleRunner& runner, const std::vector<Sample>& samples,
                       HandPortEvidence& evidence);

// Tries slips in the code that hand ports replace, those at `suspects` first. It keeps one only if it makes the
// original give the hand port's result in every sample, passing ones too. `traced` runs the lifted code.
std::vector<Lookalike> find_lookalikes(const Subject& subject, const std::set<Address>& replaced, SampleRunner& runner,
                                       LiftedEngine& traced, const std::vector<Sample>& samples,
                                       const std::set<Address>& suspects);

} // namespace podlift::harness
