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

// The offset of the prefix that makes tzcnt of bsf, or lzcnt of bsr, on a processor that has those.
std::optional<u32> prefix_that_changes_bit_scan(const Operation& instruction);

} // namespace podlift::lifter
