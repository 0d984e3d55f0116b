#pragma once

#include <memory>

#include "harness/engines/engine.hpp"

namespace podlift::harness {

// Unicorn with its known deviations corrected.
std::unique_ptr<Engine> make_unicorn_engine(const Environment& environment);

// Unicorn as it is, with no hook on the guest's instructions, and so no budget, observer or interception.
// It is for benchmarks, and to show that the deviations are real.
std::unique_ptr<Engine> make_bare_unicorn_engine(const Environment& environment);

} // namespace podlift::harness
