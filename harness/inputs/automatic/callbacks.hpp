#pragma once

#include "lifter/flow/program.hpp"

// What an input that is called points at: stubbed imports that return 0, 1 and -1. Every engine and the port have
// those already, so no target has to be learned, and none that was made up goes into the learned file.
namespace podlift::harness::automatic {

// Beyond all imports, so that they have the same addresses in every binary.
inline constexpr std::array<Address, 3> callbacks{lifter::import_area + 0x200000, lifter::import_area + 0x200010,
                                                  lifter::import_area + 0x200020};

// Whether the routine or a callee goes through a pointer that the file does not give.
bool may_call_back(const lifter::Program& program, Address entry);

bool has_callbacks(const lifter::Image& image);
void add_callbacks(lifter::Image& image);

} // namespace podlift::harness::automatic
