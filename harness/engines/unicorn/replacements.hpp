#pragma once

#include <optional>

#include "harness/engines/deviations.hpp"
#include "harness/engines/operands.hpp"
#include "runtime/outcome.hpp"

// The integer instructions that Unicorn gets wrong, carried out on its own state.
namespace podlift::harness {

std::optional<Deviation> replacement_for(const lifter::Operation& instruction);

// Gives the fault, if there is one. For `late_fault` it only looks for that, and leaves the instruction to Unicorn.
std::optional<Outcome> run_replacement(Deviation deviation, const lifter::Operation& instruction, Cpu& cpu,
                                       Space& memory);

} // namespace podlift::harness
