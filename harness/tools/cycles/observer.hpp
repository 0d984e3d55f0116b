#pragma once

#include <set>

#include "harness/engines/address_table.hpp"
#include "harness/engines/engine.hpp"
#include "harness/tools/cycles/pipeline.hpp"

namespace podlift::harness::cycles {

struct CountedCase {
    Result result;   // of its last call
    Profile profile; // with a run for each call
};

// Counts the cycles of what an engine runs. One observer serves any number of runs, each ended by `finish`.
class CycleObserver final : public Observer {
public:
    // `memory` is the engine's.
    CycleObserver(Processor processor, const Space& memory) : memory_(memory), pipeline_(processor) {}

    // Only an oracle stops at a stub, which is no instruction of the binary's.
    void pass_over(Address stub) { stubs_.insert(stub); }

    // Runs a case's calls on that engine for as long as they return, and finishes each.
    CountedCase count(Engine& engine, const Case& start, u64 budget);

    bool before(Address address, const Paused& engine) override;

    // An instruction that faulted or trapped is not counted. The branch predictor stays trained for the next run.
    Profile finish(const Result& result);

private:
    struct Code {
        std::optional<lifter::Operation> instruction;
        bool touches_memory = false;
        bool is_repeated = false;
        bool needs_control_word = false;
    };

    const Code& code_at(Address address);
    Code decode(Address address) const;
    void feed_running(Address next, const Cpu* after);

    const Space& memory_;
    std::set<Address> stubs_;
    Pipeline pipeline_;
    AddressTable<Code> code_;
    const Code* running_ = nullptr; // fed once it is known where it went
    Cpu before_;                    // kept up only for the instructions that need it
};

} // namespace podlift::harness::cycles
