#pragma once

#include <bit>

#include "runtime/instructions/flags.hpp"

// Bit tests define only CF and keep ZF. Bit scans define only ZF.
namespace podlift {

// A bit number in a register is signed and may reach beyond a memory operand. This is the distance to its word.
template <class A, class T = ValueOf<A>>
PODLIFT_INLINE u32 word_of_bit(A number) {
    const i32 bit = static_cast<Signed<T>>(static_cast<T>(number));
    return static_cast<u32>(bit >> std::countr_zero(width<T>)) * u32{sizeof(T)};
}

template <class T>
PODLIFT_INLINE T select_bit(Flags& flags, T a, u32 number) {
    const T mask = static_cast<T>(1U << number % width<T>);
    flags.cf = (a & mask) != 0;
    return mask;
}

template <class A, class T = ValueOf<A>>
PODLIFT_INLINE void bt(Flags& flags, A a, u32 number) {
    select_bit<T>(flags, a, number);
}

template <class A, class T = ValueOf<A>>
PODLIFT_INLINE T bts(Flags& flags, A operand, u32 number) {
    const T a = operand;
    return a | select_bit(flags, a, number);
}

template <class A, class T = ValueOf<A>>
PODLIFT_INLINE T btr(Flags& flags, A operand, u32 number) {
    const T a = operand;
    return a & ~select_bit(flags, a, number);
}

template <class A, class T = ValueOf<A>>
PODLIFT_INLINE T btc(Flags& flags, A operand, u32 number) {
    const T a = operand;
    return a ^ select_bit(flags, a, number);
}

// With no bit set, processors keep the destination.
template <class A, class T = ValueOf<A>>
PODLIFT_INLINE T bsf(Flags& flags, A destination, Same<T> source) {
    flags.zf = source == 0;
    return source == 0 ? static_cast<T>(destination) : static_cast<T>(std::countr_zero(source));
}

template <class A, class T = ValueOf<A>>
PODLIFT_INLINE T bsr(Flags& flags, A destination, Same<T> source) {
    flags.zf = source == 0;
    return source == 0 ? static_cast<T>(destination) : static_cast<T>(std::bit_width(source) - 1);
}

} // namespace podlift
