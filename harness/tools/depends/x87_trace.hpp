#pragma once

#include "harness/engines/address_table.hpp"
#include "harness/engines/engine.hpp"
#include "harness/engines/operands.hpp"

namespace podlift::harness {

// What each x87 instruction of a run has given, in short.
class X87Trace final : public Observer {
public:
    explicit X87Trace(const Space& memory) : memory_(memory) {}

    void begin_case() { steps_.clear(), pending_ = nullptr; }
    bool before(Address address, const Paused& engine) override;

    bool empty() const { return steps_.empty(); }

    // The first instruction that computed something else in the other run. Failing that, the first that read another
    // control or status word.
    std::optional<Address> first_difference(const X87Trace& other) const;

private:
    struct Step {
        Address address = 0;
        bool shows_state = false;
        u64 digest = 0;
    };

    void finish_step(const Cpu& after);

    const Space& memory_;
    AddressTable<std::optional<lifter::Operation>> instructions_; // the x87's only
    const lifter::Operation* pending_ = nullptr;
    std::vector<MemoryAccess> accesses_;
    std::vector<Step> steps_;
};

} // namespace podlift::harness
