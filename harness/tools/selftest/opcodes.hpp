#pragma once

#include <vector>

#include "harness/tools/selftest/forms.hpp"

namespace podlift::harness::selftest {

// What tells one entry of the opcode map from another: not its registers, addressing mode or immediates.
using OpcodeKey = std::vector<unsigned>;

OpcodeKey opcode_key(const lifter::Instruction& instruction);

// One instance of each entry of the one-byte and two-byte opcode maps that podlift lifts, in each operand size, with a
// register and with memory. The decoder is asked, so undocumented aliases are among them.
std::vector<Form> walk_opcode_map();

} // namespace podlift::harness::selftest
