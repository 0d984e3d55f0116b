#pragma once

#include <map>
#include <string>

#include "lifter/flow/program.hpp"

namespace podlift::lifter {

// Gives each value on the x87 stack a letter, and says for each instruction what it does to them and what the stack
// then holds, the top first: "b *= a  [b a]". There is no note where the stack's depth is not known.
std::map<Address, std::string> x87_notes(const Program& program, const Function& function);

} // namespace podlift::lifter
