#pragma once

#include "runtime/instructions/arithmetic.hpp"
#include "runtime/memory.hpp"

// Conversions and exchanges. Memory is always the first operand and is stored first, so a fault changes no register.
namespace podlift {

template <class A, class T = ValueOf<A>>
PODLIFT_INLINE i32 sign_extend(A a) {
    return static_cast<Signed<T>>(static_cast<T>(a));
}

// All ones if it is negative, else 0.
template <class A>
PODLIFT_INLINE i32 sign_of(A a) {
    return sign_extend(a) >> 31;
}

PODLIFT_INLINE u32 bswap(u32 a) { return __builtin_bswap32(a); }

// The source is read, and can fault, whatever the condition.
template <class A, class T = ValueOf<A>>
PODLIFT_INLINE T cmov(bool condition, A destination, Same<T> source) {
    return condition ? source : static_cast<T>(destination);
}

template <class A, class B, class T = ValueOf<A>>
PODLIFT_INLINE void xchg(A&& a, B& b) {
    const T old = a;
    a = static_cast<T>(b);
    b = old;
}

template <class A, class B, class T = ValueOf<A>>
PODLIFT_INLINE void xadd(Flags& flags, A&& a, B& b) {
    const T old = a;
    const T sum = add(flags, old, b);
    a = sum;
    b = old;
    if constexpr (std::is_lvalue_reference_v<A>) a = sum; // both may be one register
}

// The destination is written even when the comparison fails.
template <class Accumulator, class A, class T = ValueOf<A>>
PODLIFT_INLINE void cmpxchg(Flags& flags, Accumulator& expected, A&& a, Same<T> replacement) {
    const T old = a;
    cmp(flags, expected, old);
    a = flags.zf ? replacement : old;
    if (!flags.zf) expected = old;
}

PODLIFT_INLINE void cmpxchg8b(Flags& flags, Cell<u64> a, u32& edx, u32& eax, u32 ecx, u32 ebx) {
    const u64 old = a;
    flags.zf = old == (u64{edx} << 32 | eax);
    a = flags.zf ? u64{ecx} << 32 | ebx : old;
    edx = static_cast<u32>(old >> 32);
    eax = static_cast<u32>(old);
}

template <class A, class T = ValueOf<A>>
PODLIFT_INLINE void bound(Memory mem, A index, Address limits) {
    const Signed<T> lowest = mem.cell<Signed<T>>(limits);
    const Signed<T> highest = mem.cell<Signed<T>>(limits + sizeof(T));
    if (sign_extend(index) < lowest || sign_extend(index) > highest) stop(Reason::bound);
}

} // namespace podlift
