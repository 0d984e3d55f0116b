#include "harness/trace/stepper.hpp"

#include <boost/context/protected_fixedsize_stack.hpp>

#include <cassert>

namespace podlift::harness {

namespace context = boost::context;

Stepper::Stepper(Engine& engine, Path& path, const Case& start, std::size_t call, u64 budget)
    : path_(path), memory_(engine.memory()) {
    engine.load(start, call);
    path.begin_call(start, call, engine.memory());
    const auto run = [this, &engine, budget](context::fiber&& caller) {
        caller_ = std::move(caller);
        state_ = engine.execute(budget, this);
        has_ended_ = true;
        return std::move(caller_);
    };
    run_ = context::fiber(std::allocator_arg, context::protected_fixedsize_stack(8 << 20), run).resume();
}

// Unwinding cannot cross Unicorn's frames, so the engine is told to stop.
Stepper::~Stepper() {
    is_abandoned_ = true;
    if (!has_ended_) step(false);
}

void Stepper::step(bool uses_fpu) {
    assert(!has_ended_);
    reads_fpu_ = uses_fpu;
    run_ = std::move(run_).resume();
}

void Stepper::step(const Footprint& footprint, Event& event) {
    event.before = state_.cpu;
    event.begin(state_.cpu.eip, footprint, memory_);
    step(footprint.uses_fpu);
    event.end(state_.cpu.eip, PausedCpu(state_.cpu), has_ended_ && !state_.outcome.returned());
    event.resolve_cells(state_.cpu);
}

void Stepper::run_until(const std::function<bool(Address)>& is_goal) {
    is_goal_ = &is_goal;
    if (!has_ended_) step(true);
    is_goal_ = nullptr;
}

bool Stepper::before(Address address, const Paused& engine) {
    if (is_goal_ != nullptr && !(*is_goal_)(address)) return path_.before(address, engine);
    if (reads_fpu_) {
        state_.cpu = engine.cpu();
    } else {
        engine.read_integers(state_.cpu);
    }
    state_.cpu.eip = address;
    caller_ = std::move(caller_).resume();
    return !is_abandoned_ && path_.before(address, engine);
}

} // namespace podlift::harness
