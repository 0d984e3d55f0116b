#pragma once

#include "x87/reference.hpp"
#include "x87/tiers/value.hpp"

// What the fast model calls when its inline path does not apply. Each function is exact for any operands in any mode:
// it tries pairs of doubles, then the soft float. Exception flags go into the State; its C1 is left meaningless.
// They never throw, since g++ keeps no double in a register across a call that may either throw or return.
namespace podlift::x87 {

// Thrown by the fast model when code uses more of the stack than its routine declares.
struct DepthExceeded {};

namespace tiers {

// Whether precision and rounding are these, and PE is masked and set, so that no one need look for it.
PODLIFT_X87_INLINE bool is_settled_in(const State& state, unsigned mode) {
    const std::uint32_t words = state.control | std::uint32_t{state.status} << 16;
    return (words & (status::inexact << 16 | 0xf20)) == (status::inexact << 16 | mode | status::inexact);
}

PODLIFT_X87_INLINE std::uint16_t unmasked_exceptions(const State& state) {
    return state.status & ~state.control & status::exceptions;
}

// A Value on its way out of a hot function. g++ returns a struct through memory, but a complex number in registers.
__extension__ using Returned = __complex__ double;
PODLIFT_X87_INLINE Returned returned(Value value) { return Returned{value.hi, value.lo}; }

// arithmetic.cpp. The reversed operations are not instantiated: callers swap the operands.
template <Operation Op>
Returned calculate(State& state, double a_hi, double a_lo, double b_hi, double b_lo) noexcept;

// C1 after that calculation.
[[gnu::const]] bool rounds_up(Operation operation, unsigned control, double a_hi, double a_lo, double b_hi,
                              double b_lo) noexcept;

Value square_root(State& state, double hi, double lo) noexcept;
[[gnu::const]] bool root_rounds_up(unsigned control, double hi, double lo) noexcept;

// conversion.cpp
template <class T>
struct Converted {
    T value;
    bool rounded_up;
};

template <class T>
Converted<T> convert(State& state, double hi, double lo) noexcept;

// frndint, for a magnitude below 2^50.
Converted<double> round_to_small_whole(State& state, double hi, double lo) noexcept;

// A Float32 or a Float64 that is not a narrow value: as fld loads it, and as the operand of a calculation.
template <class Format>
Value load(State& state, Format source) noexcept;
template <class Format>
[[gnu::const]] Value operand(Format source) noexcept;

unsigned compare(State& state, Comparison comparison, double a_hi, double a_lo, double b_hi, double b_lo) noexcept;

// stack.cpp
[[noreturn]] void exceed_depth();
[[noreturn]] void throw_unmasked(State& state);
void raise(State& state, soft::Context context) noexcept;

// Runs an instruction of the reference model on a stack of `count` values, st0 first, and returns C1.
bool run_reference(State& state, Reference& (Reference::*instruction)(), Value (&values)[2], unsigned count);

// Replaces the `replaced` registers at the top of the State's stack.
void write_stack(State& state, unsigned replaced, const Value* values, unsigned count) noexcept;

// Reads the registers above physical register `bottom`, and returns their count.
unsigned read_stack(const State& state, unsigned bottom, Value* values, unsigned capacity);

// Whether st0 to st(count - 1) are occupied, and the `room` registers that pushes would take next are empty.
PODLIFT_X87_INLINE bool has_shape(const State& state, unsigned count, unsigned room) {
    if (count == 0 && PODLIFT_X87_USUALLY(state.occupied == 0)) return true;
    const unsigned from_top = state.occupied * 0x101U >> state.top();
    const unsigned full = (1U << count) - 1, empty = 0xff00U >> room & 0xff;
    return (from_top & (full | empty)) == full;
}

} // namespace tiers
} // namespace podlift::x87
