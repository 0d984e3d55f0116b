#pragma once

#include "lifter/flow/program.hpp"
#include "support/byte_range.hpp"

// Code that patches itself.
namespace podlift::lifter {

// The bytes of an instruction that a port can read from memory at run time. They are empty if it has none.
ByteRange immediate_bytes(const Operation& instruction);
ByteRange displacement_bytes(const Operation& instruction);

// The bytes whose values the port has built in, ascending and merged. A store into them is a trap.
std::vector<ByteRange> baked_bytes(const Program& program);

} // namespace podlift::lifter
