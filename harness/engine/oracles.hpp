#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>

#include "harness/engine/engine.hpp"
#include "lifter/image/image.hpp"

namespace podlift::harness {

// Unicorn with its known deviations corrected.
std::unique_ptr<Engine> make_unicorn_engine(const lifter::Image& image);

// Unicorn as it is, with no hook on the guest's instructions: for benchmarks, and to show that deviations are real.
std::unique_ptr<Engine> make_bare_unicorn_engine(const lifter::Image& image);

// Why this host cannot run 32-bit code, if it cannot.
std::optional<std::string> native_engine_obstacle();

// The host CPU. `instructions` are those known to be code: it can only intercept what it knows in advance, or steps.
// Make it inside a confined worker.
std::unique_ptr<Engine> make_native_engine(const lifter::Image& image, std::span<const Address> instructions);

} // namespace podlift::harness
