#pragma once

#include <boost/context/fiber.hpp>

#include <functional>

#include "harness/trace/event.hpp"
#include "harness/trace/path.hpp"

namespace podlift::harness {

// Turns an engine's run inside out, so that another engine's observer can advance it an instruction at a time.
class Stepper final : Observer {
public:
    // It loads the call, and stands before the first instruction.
    Stepper(Engine& engine, Path& path, const Case& start, std::size_t call, u64 budget);
    ~Stepper();
    Stepper(const Stepper&) = delete;
    Stepper& operator=(const Stepper&) = delete;

    // Runs the instruction that it stands before. The FPU is read again only if `uses_fpu`.
    void step(bool uses_fpu);
    // Runs that instruction, and describes in `event` all that it did.
    void step(const Footprint& footprint, Event& event);
    // Runs that and further ones, until it stands before one that `is_goal` accepts.
    void run_until(const std::function<bool(Address)>& is_goal);

    bool has_ended() const { return has_ended_; }
    // Gives the state before the next instruction, or else at the end.
    const Result& state() const { return state_; }

private:
    bool before(Address address, const Paused& engine) override;

    Path& path_;
    const Space& memory_;
    Result state_;
    const std::function<bool(Address)>* is_goal_ = nullptr;
    bool has_ended_ = false;
    bool reads_fpu_ = true;
    bool is_abandoned_ = false;
    boost::context::fiber run_, caller_;
};

} // namespace podlift::harness
