#pragma once

#include <span>
#include <string>

#include "runtime/cpu.hpp"
#include "runtime/outcome.hpp"
#include "support/spelling.hpp"

// A processor's values in words.
namespace podlift::harness {

std::string flag_name(u32 mask);
std::string float_text(const x87::Float80& value);
std::string x87_register_text(const x87::State& fpu, unsigned physical);
std::string outcome_text(const Outcome& outcome, Address eip);

} // namespace podlift::harness
