#pragma once

#include "harness/tools/cycles/pipeline.hpp"
#include "harness/trace/event_stream.hpp"

namespace podlift::harness::cycles {

// Counts the cycles of what an engine runs. The branch predictor stays trained from one call to the next.
class CycleObserver final : public EventStream {
public:
    CycleObserver(Processor processor, const Environment& environment)
        : EventStream(environment), pipeline_(processor) {}

    Profile profile; // with a run for each call

private:
    // Only an oracle stops at a stub, which is no instruction of the binary's.
    bool before(Address address, const Paused& engine) override {
        return environment().stubs.contains(address) || EventStream::before(address, engine);
    }

    // The time of a division depends on the control word.
    Interest interest_in(const Footprint& footprint) override {
        if (!footprint.instruction) return Interest::none;
        return footprint.uses_fpu && pipeline_.divides(*footprint.instruction) ? Interest::whole_cpu
                                                                               : Interest::accesses;
    }

    void on_event(const Event& event, const Paused&) override {
        const lifter::Operation& instruction = *event.footprint->instruction;
        if (event.execution == 1) pipeline_.replace(instruction);
        const bool has_completed = !event.has_faulted || event.next != event.address;
        if (has_completed)
            pipeline_.feed({instruction, event.accesses, event.next, event.turns, event.before.fpu.control});
    }

    void end_call(const Result& result) override {
        EventStream::end_call(result);
        profile.merge(pipeline_.finish());
    }

    Pipeline pipeline_;
};

} // namespace podlift::harness::cycles
