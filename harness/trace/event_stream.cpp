#include "harness/trace/event_stream.hpp"

namespace podlift::harness {

void EventStream::begin_call(const Case&, std::size_t, const Space& memory) {
    if (std::exchange(memory_, &memory) != &memory) code_.emplace(environment_, memory);
}

bool EventStream::before(Address address, const Paused& engine) {
    end_event(address, engine, false);
    const Footprint& footprint = code_->at(address);
    const Interest interest = interest_in(footprint);
    if (interest == Interest::none) return true;
    if (interest == Interest::whole_cpu) {
        event_.before = engine.cpu();
    } else if (footprint.touches_memory || footprint.count_source != lifter::CountSource::none) {
        engine.read_integers(event_.before);
    }
    event_.begin(address, footprint, *memory_);
    is_running_ = true;
    return true;
}

// A port that crashes leaves no state to end the last event with.
void EventStream::end_call(const Result& result) {
    if (result.outcome.reason == Reason::crash) is_running_ = false;
    end_event(result.cpu.eip, PausedCpu(result.cpu), !result.outcome.returned());
}

void EventStream::end_event(Address next, const Paused& after, bool is_fault) {
    if (!std::exchange(is_running_, false)) return;
    event_.end(next, after, is_fault);
    on_event(event_, after);
}

} // namespace podlift::harness
