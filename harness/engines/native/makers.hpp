#pragma once

#include "harness/engines/operands.hpp"

// These functions know where today's processors differ from each other, or from those of the period.
namespace podlift::harness {

// Intel's write only the low word of the slot, where the port and AMD's write all of it.
bool pushes_selector_as_dword(const lifter::Operation& instruction);

// Call it just after such a push. False if the processor has left nothing to do.
bool clear_rest_of_selector_slot(const Cpu& after, Space& memory);

// Intel's touch only some of these operands, and so fault late or not at all if the rest is not there.
// Gives the address of such an operand, if the guest may not access all of it.
std::optional<Address> refused_in_part(const lifter::Operation& instruction, const Cpu& before, const Space& memory);

// Whether the host's transcendental is as near to podlift's as Intel promises: within one unit in the last place when
// rounding to nearest, and otherwise within two.
bool is_within_tolerance(const x87::State& host, const x87::State& ours);

} // namespace podlift::harness
