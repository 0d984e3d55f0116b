#pragma once

#include "lifter/flow/program.hpp"

// Code that patches itself.
namespace podlift::lifter {

struct ByteRange {
    Address begin = 0;
    Address end = 0;

    bool contains(Address address) const { return address >= begin && address < end; }
};

// The bytes of an instruction that a port can read from memory at run time. They are empty if it has none.
ByteRange immediate_bytes(const Operation& instruction);
ByteRange displacement_bytes(const Operation& instruction);

// The bytes whose values the port has built in, ascending and merged. A store into them is a trap.
std::vector<ByteRange> baked_bytes(const Program& program);

} // namespace podlift::lifter
