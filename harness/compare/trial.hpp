#pragma once

#include "harness/compare/describe.hpp"
#include "harness/compare/latitude.hpp"
#include "harness/compare/oracle.hpp"
#include "harness/engines/port/lifted_engine.hpp"

namespace podlift::harness {

struct TrialRules {
    u64 budget = 0;
    PoppedRegisters popped = PoppedRegisters::compared;
    bool learns = false; // what the program has not foreseen is a lesson, not an error
    const std::set<Address>* accepted_undefined = nullptr;
    u64 patience = 1;           // multiplies the time that the port is allowed
    bool trusts_inputs = false; // They were written or recorded, and not made up.
};

struct Finding {
    enum class Kind {
        agreed,
        exhausted,    // the oracle ran out of budget, so there is nothing to compare
        unforeseen,   // the port must be lifted again with `lessons`
        port_trapped, // where the original goes on; `problem` says why
        astray,       // made-up inputs have led into junk, which says nothing about the port
        undefined,    // the two sides differ, as two processors might
        differed,
    };
    Kind kind = Kind::agreed;
    Result oracle; // of the last call that ran
    lifter::CodeHints lessons;
    std::string problem;
    std::vector<Difference> differences;
    bool is_timed_out = false;          // it differed because the port did not end in time
    std::vector<Place> places;          // in which it differed
    std::set<Address> undefined_causes; // instructions whose undefined flags or results reach the case's result
};

// Runs cases on an oracle and on a port, and compares them after each call. Make it inside a worker.
class Trial {
public:
    Trial(const Environment& environment, const lifter::Program& program, const std::filesystem::path& library,
          OracleKind kind)
        : port(environment, library),
          oracle(kind, environment, program),
          environment_(environment),
          program_(program) {}

    Finding run(const Case& start, const TrialRules& rules);

    // Whether the oracle's last run changed the memory that the case watches under this name.
    bool has_changed(const Case& start, const std::string& watch);

    LiftedEngine port;
    Oracle oracle;

private:
    std::optional<Address> generated_code(const Case& start, const Result& end, const TrialRules& rules);
    bool explain_trap(const Result& trapped, const TrialRules& rules, Finding& finding);
    bool allow_for_undefined(const LatitudeFinder::Run& run, const Result& actual, const TrialRules& rules,
                             std::vector<Place>& places, Finding& finding);
    void learn_patches(Address stored, Finding& finding);

    const Environment& environment_;
    const lifter::Program& program_;
    std::vector<Bytes> watched_;
    std::unique_ptr<LatitudeFinder> latitude_finder_; // made when first needed
};

} // namespace podlift::harness
