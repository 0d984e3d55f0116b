#pragma once

#include "harness/compare/bisection.hpp"
#include "harness/compare/oracle.hpp"
#include "harness/subject/subject.hpp"
#include "harness/trace/provenance.hpp"

namespace podlift::harness {

// Which run of which instruction wrote each value of a case on the oracle, and which values that one had read.
// It does not follow the branches that chose the instructions, nor the stack pointer.
class Dataflow {
public:
    using StepNumber = u32; // from 1; 0 stands for the case itself

    // Runs the case's calls up to `last_call`. The steps in `described` are kept in full.
    Dataflow(const Environment& environment, Oracle& oracle, const Case& start, std::size_t last_call, u64 budget,
             const std::set<StepNumber>& described = {});

    StepNumber writer_of(Place place, const Cpu& oracle, const Cpu& port) const;
    StepNumber last_step() const { return static_cast<StepNumber>(steps_.size() - 1); }

    // The steps that this one's result depends on, itself included; of each instruction only the latest.
    std::set<StepNumber> behind(StepNumber step) const;

    // For the steps in `described`, the latest first.
    std::vector<Link> links() const { return {links_.rbegin(), links_.rend()}; }

private:
    struct Record {
        Address address = 0;
        std::size_t first_source = 0;
    };

    void follow_reads(const Event& event, Link* link);
    void follow_writes(const Event& event);
    StepNumber writer_of_status() const;

    std::vector<Record> steps_{1};
    std::vector<StepNumber> sources_, stub_calls_;
    Provenance<StepNumber> writers_;
    std::vector<Link> links_;
};

} // namespace podlift::harness
