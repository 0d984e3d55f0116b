#pragma once

#include <string>

#include "lifter/flow/program.hpp"

namespace podlift::lifter {

// The model of the x87 that a function is written for, from the fastest to the slowest.
enum class X87Model { none, fast, ring, reference };

X87Model x87_model_of(const Function& function);

// A sentence for each function in the call tree that does not get the fastest, with the instruction that is the cause.
std::vector<std::string> slow_x87_remarks(const Program& program, Address entry);

} // namespace podlift::lifter
