#pragma once

#include <memory>
#include <utility>
#include <vector>

#include "harness/cases/case.hpp"
#include "harness/engines/deviations.hpp"
#include "harness/engines/environment.hpp"
#include "harness/engines/space.hpp"
#include "runtime/cpu.hpp"
#include "runtime/outcome.hpp"

namespace podlift::harness {

enum class EngineKind { lifted, unicorn, native };

struct Result {
    Outcome outcome;
    Cpu cpu;
    std::vector<RecordedCall> calls; // of stubs, in order
};

// An engine that stands before an instruction.
class Paused {
public:
    virtual Cpu cpu() const = 0;
    // Registers are numbered as they are encoded. Reading one is cheaper than cpu().
    virtual u32 general_register(unsigned number) const = 0;
    // All but the FPU, which costs most.
    virtual void read_integers(Cpu& into) const { into = cpu(); }

protected:
    ~Paused() = default;
};

class PausedCpu final : public Paused {
public:
    explicit PausedCpu(const Cpu& cpu) : cpu_(cpu) {}

    Cpu cpu() const override { return cpu_; }
    u32 general_register(unsigned number) const override { return cpu_.*general_registers[number].member; }

private:
    const Cpu& cpu_;
};

class Observer {
public:
    // The call has been loaded into `memory`, and has yet to run. Call 0 begins a case.
    virtual void begin_call(const Case& /*start*/, std::size_t /*call*/, const Space& /*memory*/) {}
    // Called once before each instruction, a repeated string instruction included. False ends the run as `budget`.
    virtual bool before(Address address, const Paused& engine) = 0;
    virtual void end_call(const Result&) {}

protected:
    ~Observer() = default;
};

// Runs the first `count` calls of a case for as long as they return, and gives the last one's result.
// `run_call` takes a call's number and gives its Result.
Result run_calls(std::size_t count, const auto& run_call) {
    for (std::size_t call = 0;; ++call) {
        Result result = run_call(call);
        if (!result.outcome.returned() || call + 1 == count) return result;
    }
}

class Engine {
public:
    virtual ~Engine() = default;

    // Readies one of a case's calls. Call 0 starts from the case's memory, and each later one from what is there.
    void load(const Case& start, std::size_t call = 0);

    // Runs the loaded call for at most `budget` instructions. An engine that cannot count them allows the time
    // that they could take.
    virtual Result execute(u64 budget, Observer* observer) = 0;

    // Loads and runs one call, and tells the observer of its beginning and its end.
    Result run_call(const Case& start, std::size_t call, u64 budget, Observer* observer = nullptr);
    // Does so for all of a case's calls.
    Result run(const Case& start, u64 budget, Observer* observer = nullptr);

    Space& memory() { return memory_; }

    // Gives the corrections that were made since it was last asked.
    Corrections take_corrections() { return std::exchange(corrections_, {}); }

protected:
    // With `own_image`, memory starts from that and not from the environment's image.
    explicit Engine(const Environment& environment, Space::Placement placement = Space::Placement::anywhere,
                    std::size_t headroom = 0, std::unique_ptr<const lifter::Image> own_image = nullptr)
        : environment_(environment),
          own_image_(std::move(own_image)),
          memory_(own_image_ ? *own_image_ : environment.image, placement, headroom, environment.heap,
                  environment.snapshot) {}

    // Memory has changed, other than by this engine's hand.
    virtual void loaded() {}

    const Environment& environment_;
    std::unique_ptr<const lifter::Image> own_image_;
    Space memory_;
    Cpu start_;
    Corrections corrections_;
};

} // namespace podlift::harness
