#include "x87/ring.hpp"

namespace podlift::x87::tiers {

void exceed_depth() { throw DepthExceeded{}; }

void throw_unmasked(State& state) {
    state.status |= status::summary | status::busy;
    throw UnmaskedException{unmasked_exceptions(state)};
}

void raise(State& state, soft::Context context) noexcept { state.status |= context.raised & status::exceptions; }

bool run_reference(State& state, Reference& (Reference::*instruction)(), Value (&values)[2], unsigned count) {
    State scratch{state.control, state.status};
    write_stack(scratch, 0, values, count);
    Reference reference(scratch);
    (reference.*instruction)();
    for (unsigned i = 0; i < 2 && !scratch.is_empty(i); ++i) values[i] = to_value(scratch.st(i));
    state.status = (scratch.status & ~status::top) | (state.status & status::top);
    return (scratch.status & status::c1) != 0;
}

void write_stack(State& state, unsigned replaced, const Value* values, unsigned count) noexcept {
    for (unsigned i = 0; i < replaced; ++i) state.occupied &= ~(1 << state.physical(i));
    state.status = (state.status & ~status::top) | state.physical(replaced - count) << status::top_shift;
    for (unsigned i = 0; i < count; ++i) {
        state.st(i) = to_float80(values[i].hi, values[i].lo);
        state.occupied |= 1 << state.physical(i);
    }
}

unsigned read_stack(const State& state, unsigned bottom, Value* values, unsigned capacity) {
    unsigned count = (bottom - state.top()) & 7;
    if (count == 0 && capacity == 8 && !state.is_empty(0)) count = 8;
    if (count > capacity || !has_shape(state, count, capacity - count)) exceed_depth();
    for (unsigned i = 0; i < count; ++i) values[i] = to_value(state.st(i));
    return count;
}

void read_ring(const State& state, RingStorage& storage) noexcept {
    for (unsigned left = state.occupied; left != 0; left &= left - 1)
        storage.values[__builtin_ctz(left)] = to_value(state.registers[__builtin_ctz(left)]);
}

void write_ring(State& state, const RingStorage& storage, unsigned changed) noexcept {
    for (; changed != 0; changed &= changed - 1) {
        const Value& value = storage.values[__builtin_ctz(changed)];
        state.registers[__builtin_ctz(changed)] = to_float80(value.hi, value.lo);
    }
}

} // namespace podlift::x87::tiers
