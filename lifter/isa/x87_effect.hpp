#pragma once

#include "lifter/isa/operation.hpp"

namespace podlift::lifter {

// A set of the eight registers. Bit i is st(i) as it was before the instruction, so a push writes st(7).
// For an MMX instruction, bit i is mm(i).
using X87Slots = u8;

// What an x87 or MMX instruction does to the FPU. As in RegisterEffect, it may change what it "writes", and it always
// replaces what it "overwrites".
struct X87Effect {
    X87Slots reads = 0;
    X87Slots writes = 0;
    X87Slots overwrites = 0;
    X87Slots reads_tags = 0;
    X87Slots writes_tags = 0;
    std::optional<unsigned> exchanges; // the i of `fxch st(i)`

    bool reads_top = false, writes_top = false;
    bool reads_control = false, overwrites_control = false;
    bool reads_conditions = false, writes_conditions = false, overwrites_conditions = false;
    bool reads_sticky_flags = false, writes_sticky_flags = false;
};

// It is empty for any other instruction.
X87Effect x87_effect(const Operation& instruction);

} // namespace podlift::lifter
