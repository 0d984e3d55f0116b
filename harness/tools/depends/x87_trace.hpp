#pragma once

#include "harness/trace/event_stream.hpp"

namespace podlift::harness {

// What each x87 instruction of a run has given, in short.
class X87Trace final : public EventStream {
public:
    explicit X87Trace(const Environment& environment) : EventStream(environment) {}

    void clear() { results_.clear(); }
    bool empty() const { return results_.empty(); }

    // The first instruction that computed something else in the other run. Failing that, the first that read another
    // control or status word.
    std::optional<Address> first_difference(const X87Trace& other) const;

private:
    struct Digested {
        Address address = 0;
        bool shows_state = false;
        u64 digest = 0;
    };

    Interest interest_in(const Footprint& footprint) override;
    void on_event(const Event& event, const Paused& after) override;

    std::vector<Digested> results_;
};

} // namespace podlift::harness
