#pragma once

#include "harness/compare/differences.hpp"
#include "harness/compare/oracle.hpp"
#include "harness/engines/port/lifted_engine.hpp"
#include "harness/subject/port/port_flags.hpp"
#include "harness/subject/port/source_index.hpp"
#include "harness/trace/stepper.hpp"

// Lockstep is slow, and is not needed before a point at which the two sides are still wholly alike.
namespace podlift::harness {

// The instructions at which a traced port reports, and what its flags mean there.
class Marks {
public:
    Marks(const Environment& environment, const SourceIndex& index, const lifter::FlagPlan::Uses& uses)
        : flags(uses, index), environment_(environment), index_(index) {}

    bool contains(Address address) {
        return known_.find_or_make(
            address, [this, address] { return index_.marks(address) && !environment_.stubs.contains(address); });
    }

    PortFlags flags;

private:
    const Environment& environment_;
    const SourceIndex& index_;
    AddressTable<bool> known_;
};

inline constexpr u64 stride_length = 1 << 15; // in marked instructions

// What all passes of one bisection work with.
struct BisectedSides {
    const Environment& environment;
    Oracle& oracle;
    LiftedEngine& port; // It is a traced build.
    Marks& marks;
    u64 budget;
    PoppedRegisters popped;

    // The port is stopped within a stride of the oracle's end, so it never comes to this limit.
    u64 marks_allowed() const { return budget + 2 * stride_length; }
};

// Takes the oracle one stride on, and tells `runs` of each instruction on the way.
template <class Runs>
void stride(Stepper& oracle, Marks& marks, const Runs& runs) {
    u64 left = stride_length;
    runs(oracle.state().cpu.eip);
    oracle.run_until([&](Address address) {
        if (marks.contains(address) && --left == 0) return true;
        runs(address);
        return false;
    });
}

// Gives for each call of the case the number of strides after which the sides are last seen to be alike.
std::vector<u64> count_alike_strides(const BisectedSides& sides, const Case& failing);

} // namespace podlift::harness
