#pragma once

#include <vector>

#include "lifter/isa/register_effect.hpp"

namespace podlift::lifter {

// Some bytes, or one flag, that an instruction copies unchanged.
struct Move {
    struct End {
        enum class Kind { register_byte, flag, memory };
        Kind kind = Kind::memory;
        // A bit of RegisterBytes or of EFLAGS, or an offset into the memory that is read or written.
        unsigned index = 0;
    };

    End to, from;
    unsigned size = 1; // of one turn, if the instruction is repeated
};

// What an instruction does that only moves values, such as mov, xchg, pushad, popf or movs.
struct MoveEffect {
    std::vector<Move> moves;  // They all happen at once. There are none if the instruction computes.
    RegisterBytes steered_by; // These registers give its addresses and its count.
};

MoveEffect move_effect(const Operation& instruction);

} // namespace podlift::lifter
