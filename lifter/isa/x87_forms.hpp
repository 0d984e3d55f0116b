#pragma once

#include <string_view>

#include "lifter/isa/operation.hpp"

namespace podlift::lifter {

// What an x87 mnemonic does to the register stack, and which method of the FPU stands for it.
struct X87Form {
    enum class Operands {
        none,
        real,    // st(i), or a float in memory
        integer, // in memory
        bcd,
        real_arithmetic,    // a destination register and a `real`
        integer_arithmetic, // st0 and an `integer`
        flags_compare,      // EFLAGS and st(i)
        conditional_move,
        constant,
        word_in,
        word_out,
        image,
    };
    enum class Needs {
        nothing,
        ring,    // its effect on the stack is not a fixed number of pushes and pops
        leavings // it can also see what popped registers still hold
    };

    Kind kind;
    std::string_view method;
    Operands operands;
    int reads;          // registers from the top, besides st(i)
    int pops = 0;       // those that follow the method
    int own_growth = 0; // pushes less pops within the method
    Needs needs = Needs::nothing;

    int growth() const { return own_growth - pops; }
};

// Null if it is not an x87 instruction of the Pentium Pro.
const X87Form* x87_form(const Operation& instruction);

// The i of an st(i) operand.
std::optional<unsigned> x87_register(const Operation& instruction);

} // namespace podlift::lifter
