#pragma once

#include "harness/engines/engine.hpp"

// Code that a program makes or loads at run time. There is nothing to lift it from.
namespace podlift::harness {

// Whether a run has ended by going to bytes that were put into a buffer, which any processor of the time would run.
// Unless `trusts_inputs`, only the guest's own stores into its heap count.
bool has_come_to_code_in_buffer(const Environment& environment, const Case& start, const Result& end,
                                const Space& memory, bool trusts_inputs);

// The refusal of the code at `address`. It runs the case again to find the instruction that wrote it.
std::string refusal_of_generated_code(const Environment& environment, const Case& start, u64 budget, Address address);

} // namespace podlift::harness
