#pragma once

#include <bitset>
#include <functional>
#include <initializer_list>
#include <vector>

#include "harness/engines/engine.hpp"
#include "harness/engines/place.hpp"
#include "harness/trace/path.hpp"

namespace podlift::harness {

class HandRunner;

// Whether what popped x87 registers still hold is part of the promise. The fast model does not keep it.
enum class PoppedRegisters { compared, ignored };

// What counts when two processors are compared. At first everything does.
struct CpuMask {
    void leave_out(std::initializer_list<Place::Kind> kinds);
    void leave_out_flags_and_x87();
    bool counts(Place::Kind kind) const { return !left_out[static_cast<std::size_t>(kind)]; }

    // These are masks of bits.
    std::array<u32, 8> registers{~0U, ~0U, ~0U, ~0U, ~0U, ~0U, ~0U, ~0U};
    u32 flags = ~0U;
    u32 x87_control = ~0U;
    PoppedRegisters popped = PoppedRegisters::compared;
    // Between two builds, this tells whether two values are the addresses of one thing.
    std::function<bool(u32, u32)> is_same_address;
    std::bitset<16> left_out;
};

// Adds the places that differ to `found`. If the x87's tags are left out, a register differs that is empty on one side.
void find_cpu_differences(const Cpu& a, const Cpu& b, const CpuMask& mask, std::vector<Place>& found);

// Turns the x87's ring so that st(i) is register i, for a comparison in which its top does not count.
Cpu with_x87_top_at_zero(Cpu cpu);

bool bytes_differ(const Space& oracle, const Space& port, Address address, const Undefined& undefined);

// All that differs at the end of a call, but no more than `byte_limit` bytes of memory, the lowest first.
// Flags and the x87 are compared only after a return.
std::vector<Place> find_differences(const Side& oracle, const Side& port, const Undefined& undefined,
                                    PoppedRegisters popped, std::size_t byte_limit);

// This one leaves out what the hand ports that ran were free to change.
std::vector<Place> find_differences(const Side& oracle, const Side& port, const Undefined& undefined,
                                    const HandRunner& hand_ports);

// This one leaves out the same for a port that has no hand port yet.
std::vector<Place> find_differences(const Side& oracle, const Side& port, const Undefined& undefined,
                                    const lifter::Scratch& scratch, Address entry_esp);

} // namespace podlift::harness
