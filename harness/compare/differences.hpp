#pragma once

#include <string>
#include <vector>

#include "harness/engines/engine.hpp"
#include "harness/engines/place.hpp"
#include "harness/trace/path.hpp"

namespace podlift::harness {

class HandRunner;

// Whether what popped x87 registers still hold is part of the promise. The fast model does not keep it.
enum class PoppedRegisters { compared, ignored };

// These add the places that differ to `found`.
void find_register_differences(const Cpu& a, const Cpu& b, std::vector<Place>& found);
void find_flag_differences(const Cpu& a, const Cpu& b, u32 undefined, std::vector<Place>& found);
void find_x87_differences(const x87::State& a, const x87::State& b, PoppedRegisters popped, std::vector<Place>& found);

bool bytes_differ(const Space& oracle, const Space& port, Address address, const Undefined& undefined);

// All that differs at the end of a call, but no more than `byte_limit` bytes of memory, the lowest first.
// Flags and the x87 are compared only after a return.
std::vector<Place> find_differences(const Side& oracle, const Side& port, const Undefined& undefined,
                                    PoppedRegisters popped, std::size_t byte_limit);

// The same, less what the hand ports that ran were free to change.
std::vector<Place> find_differences(const Side& oracle, const Side& port, const Undefined& undefined,
                                    const HandRunner& hand_ports);

} // namespace podlift::harness
