#pragma once

#include <optional>
#include <string>

#include "harness/compare/oracle.hpp"
#include "harness/trace/event.hpp"

namespace podlift::harness::selftest {

// Runs the case on the oracle as far as the instruction, and again with other values in all that `footprint` does not
// say it reads. Gives what the footprint is wrong about, if anything. A case that faults shows nothing.
std::optional<std::string> check_effects(Oracle& oracle, const Footprint& footprint, const Case& start);

} // namespace podlift::harness::selftest
