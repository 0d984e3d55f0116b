#pragma once

#include "lifter/isa/register.hpp"

namespace podlift::lifter {

// Where a memory operand points.
struct MemoryPlace {
    Register segment, base, index;
    u8 scale = 0;
    u32 displacement = 0;

    bool is_fixed() const { return !base && !index; }
    bool is_flat() const { return segment != reg::fs && segment != reg::gs; }
    bool operator==(const MemoryPlace&) const = default;
};

struct Operand {
    enum class Type : u8 { reg, memory, immediate, far_pointer };
    enum class Visibility : u8 {
        chosen,  // by the encoding
        implied, // by the opcode, but written out, as the cl of a shift is
        hidden,
    };

    Type type = Type::reg;
    Visibility visibility = Visibility::chosen;
    u16 bits = 0;
    bool is_read = false;
    bool is_written = false;     // perhaps
    bool is_overwritten = false; // always
    bool is_accessed = false;    // false for anything but memory, and for the operands of lea and nop
    bool is_signed = false;      // an immediate that is sign-extended
    bool is_relative = false;    // an immediate that counts from the next instruction

    // The members below are empty unless the type uses them.
    Register reg;
    MemoryPlace memory;
    u32 value = 0; // an immediate, or a far pointer's offset
    u16 selector = 0;

    bool is_register() const { return type == Type::reg; }
    bool is_memory() const { return type == Type::memory; }
    bool is_immediate() const { return type == Type::immediate; }
    bool is_far_pointer() const { return type == Type::far_pointer; }
    bool is_hidden() const { return visibility == Visibility::hidden; }
    bool is_stack_slot() const { return is_hidden() && memory.base.whole() == reg::esp; } // pushed or popped
    u32 size() const { return bits / 8; }
};

} // namespace podlift::lifter
