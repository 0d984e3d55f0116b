#pragma once

#include "harness/compare/differences.hpp"
#include "harness/compare/oracle.hpp"
#include "harness/subject/case_source.hpp"
#include "harness/subject/tested_port.hpp"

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

// Runs a hand port and the oracle side by side. Make it inside a worker.
class SampleRunner {
public:
    SampleRunner(const Subject& subject, const ListedRoutine& routine, const BuiltPort& built, OracleKind kind);

    // Nothing if the original does not end.
    std::optional<Sample> run(Case start);
    void run_port_alone(const Sample& sample);

    // Gives the places in which the port's last result differs from this one.
    std::vector<Place> differences_from(const Side& side, const Undefined& undefined);

    Environment environment;
    LiftedEngine port;
    Oracle oracle;
    Result expected, actual; // of the last call that each has run

private:
    u64 budget_;
};

// The failing case comes first. More follow from the source, until enough of them fail and enough pass.
std::vector<Sample> gather_samples(SampleRunner& runner, const Sample& failing, CaseSource* source);

// Gives sentences on what the failing samples share and few others do, and the instructions that those are about.
struct Contrast {
    std::vector<std::string> clues;
    std::set<Address> suspects;
};
Contrast contrast(const std::vector<Sample>& samples, const lifter::Program& program);

} // namespace podlift::harness
