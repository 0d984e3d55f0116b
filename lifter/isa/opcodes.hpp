#pragma once

#include <vector>

#include "lifter/isa/operation.hpp"

namespace podlift::lifter {

// What tells one entry of the opcode map from another: not its registers, addressing mode or immediates.
using OpcodeKey = std::vector<unsigned>;

OpcodeKey opcode_key(const Operation& instruction);

// One instance of each entry of the one-byte and two-byte opcode maps that podlift lifts, in each operand size, with a
// register and with memory. The decoder is asked, so undocumented aliases are among them.
std::vector<Bytes> walk_opcode_map();

} // namespace podlift::lifter
