#pragma once

#include "runtime/memory.hpp"
#include "runtime/thread_cells.hpp"

// A divide error goes to the handlers at fs:[0] through podlift's dispatcher, which is x86 code and is lifted too.
namespace podlift {

// The dispatcher jumps to this unmapped address when no handler has taken the error.
inline constexpr Address unhandled_exception = 0xfd211000;

// Windows NT tells a quotient that does not fit from a division by zero.
constexpr u32 divide_error_code(u32 divisor) {
    constexpr u32 integer_divide_by_zero = 0xc0000094, integer_overflow = 0xc0000095;
    return divisor == 0 ? integer_divide_by_zero : integer_overflow;
}

// The chain ends with an address that cannot be read.
PODLIFT_INLINE bool has_handler(Memory mem) {
    constexpr u32 record_size = 8;
    return mem.tables().allows(mem.u32(thread_cell::handler_chain), record_size, access::read);
}

} // namespace podlift
