#pragma once

#include "runtime/instructions/arithmetic.hpp"
#include "runtime/machine.hpp"
#include "runtime/memory.hpp"

// String instructions. Index and count registers move after each element, so a fault keeps the finished ones.
// They are si, di and cx under an address-size prefix. `segment` is the base of fs or gs, if the source has one.
namespace podlift {

template <class T, class Index>
PODLIFT_INLINE void advance(const Flags& flags, Index& index) {
    index = flags.df ? index - u32{sizeof(T)} : index + u32{sizeof(T)};
}

template <class T, class Index>
PODLIFT_INLINE void movs(Memory mem, const Flags& flags, Index& to, Index& from, Address segment = 0) {
    mem.cell<T>(to) = mem.cell<T>(segment + from);
    advance<T>(flags, to);
    advance<T>(flags, from);
}

template <class T, class Index>
PODLIFT_INLINE void stos(Memory mem, const Flags& flags, Index& to, Same<T> value) {
    mem.cell<T>(to) = value;
    advance<T>(flags, to);
}

template <class T, class Accumulator, class Index>
PODLIFT_INLINE void lods(Memory mem, const Flags& flags, Accumulator& value, Index& from, Address segment = 0) {
    value = mem.cell<T>(segment + from).load();
    advance<T>(flags, from);
}

template <class T, class Index>
PODLIFT_INLINE void scas(Memory mem, Flags& flags, Same<T> value, Index& in) {
    cmp(flags, value, mem.cell<T>(in));
    advance<T>(flags, in);
}

template <class T, class Index>
PODLIFT_INLINE void cmps(Memory mem, Flags& flags, Index& left, Index& right, Address segment = 0) {
    cmp(flags, mem.cell<T>(segment + left), mem.cell<T>(right));
    advance<T>(flags, left);
    advance<T>(flags, right);
}

template <class T, class Frame, class Index>
PODLIFT_INLINE void ins(Frame& cpu, Routine import, u16 port, Index& to) {
    const Cell<T> place = cpu.machine.memory.template cell<T>(to);
    place.check_store();
    place.store(cpu.template in<T>(import, port));
    advance<T>(cpu.flags, to);
}

template <class T, class Frame, class Index>
PODLIFT_INLINE void outs(Frame& cpu, Routine import, u16 port, Index& from, Address segment = 0) {
    cpu.template out<T>(import, port, cpu.machine.memory.template cell<T>(segment + from));
    advance<T>(cpu.flags, from);
}

// The prefixes head a loop: `for (auto more = rep(ecx); more; more.next()) movs<u8>(...);`
template <class Counter>
struct Repeat {
    Counter& count;
    const bool* zero_flag; // null unless it ends the loop
    bool while_zero;
    bool stopped = false;

    PODLIFT_INLINE explicit operator bool() const { return !stopped && count != 0; }
    PODLIFT_INLINE void next() {
        count = count - 1;
        stopped = zero_flag != nullptr && *zero_flag != while_zero;
    }
};

template <class Counter>
PODLIFT_INLINE Repeat<Counter> rep(Counter& count) {
    return {count, nullptr, false};
}

template <class Counter>
PODLIFT_INLINE Repeat<Counter> repe(const Flags& flags, Counter& count) {
    return {count, &flags.zf, true};
}

template <class Counter>
PODLIFT_INLINE Repeat<Counter> repne(const Flags& flags, Counter& count) {
    return {count, &flags.zf, false};
}

} // namespace podlift
