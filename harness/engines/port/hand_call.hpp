#pragma once

#include "harness/engines/port/lifted_engine.hpp"
#include "runtime/hand_port.h"

namespace podlift::harness {

using HandFunction = void (*)(podlift_guest*);

// Runs a hand port from a routine's entry to its return.
Outcome run_hand_function(HandFunction function, LiftedEngine& engine, Cpu& cpu);

} // namespace podlift::harness
