#pragma once

#include <optional>

#include "harness/engines/code_cache.hpp"
#include "harness/trace/event.hpp"

namespace podlift::harness {

// Turns one engine's runs into events, each of which is told once its instruction has ended.
class EventStream : public Observer {
public:
    void begin_call(const Case& start, std::size_t call, const Space& memory) override;
    bool before(Address address, const Paused& engine) override;
    void end_call(const Result& result) override;

protected:
    // How much is wanted of an instruction. Reading an engine's registers is what takes the time.
    enum class Interest { none, accesses, whole_cpu };

    explicit EventStream(Environment environment) : environment_(std::move(environment)) {}
    ~EventStream() = default;

    virtual Interest interest_in(const Footprint&) { return Interest::accesses; }
    // The event's cells are not resolved.
    virtual void on_event(const Event& event, const Paused& after) = 0;

    const Environment& environment() const { return environment_; }
    const Space& memory() const { return *memory_; }

private:
    void end_event(Address next, const Paused& after, bool is_fault);

    Environment environment_;
    const Space* memory_ = nullptr;
    std::optional<CodeCache<Footprint>> code_;
    Event event_;
    bool is_running_ = false;
};

} // namespace podlift::harness
