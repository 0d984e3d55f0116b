#pragma once

#include "runtime/instructions/flags.hpp"

// Addition, subtraction and logic. Each takes its width from its first operand and returns the result.
namespace podlift {

// All but the carry.
template <class T>
PODLIFT_INLINE T set_sum_flags(Flags& flags, T a, T b, T result) {
    flags.af = ((a ^ b ^ result) & 0x10) != 0;
    flags.of = top_bit<T>((a ^ result) & (b ^ result));
    return set_result_flags(flags, result);
}

template <class T>
PODLIFT_INLINE T add_with_carry(Flags& flags, T a, T b, bool carry) {
    const u64 sum = u64{a} + b + carry;
    flags.cf = sum >> width<T> != 0;
    return set_sum_flags(flags, a, b, static_cast<T>(sum));
}

template <class A, class T = ValueOf<A>>
PODLIFT_INLINE T add(Flags& flags, A augend, Same<T> b) {
    const T a = augend;
    T result;
    flags.cf = __builtin_add_overflow(a, b, &result);
    return set_sum_flags(flags, a, b, result);
}

template <class A, class T = ValueOf<A>>
PODLIFT_INLINE T adc(Flags& flags, A a, Same<T> b) {
    return add_with_carry<T>(flags, a, b, flags.cf);
}

template <class A, class T = ValueOf<A>>
PODLIFT_INLINE T sub(Flags& flags, A minuend, Same<T> b) {
    const T a = minuend;
    const T result = set_result_flags<T>(flags, a - b);
    flags.zf = a == b;
    flags.cf = a < b;
    flags.af = ((a ^ b ^ result) & 0x10) != 0;
    // Put this way, a following `less` folds to one signed comparison.
    flags.of = flags.sf != (static_cast<Signed<T>>(a) < static_cast<Signed<T>>(b));
    return result;
}

template <class A, class T = ValueOf<A>>
PODLIFT_INLINE T sbb(Flags& flags, A minuend, Same<T> b) {
    const T result = add_with_carry<T>(flags, minuend, ~b, !flags.cf);
    flags.cf = !flags.cf;
    flags.af = !flags.af;
    return result;
}

template <class A>
PODLIFT_INLINE void cmp(Flags& flags, A a, ValueOf<A> b) {
    sub(flags, a, b);
}

template <class A, class T = ValueOf<A>>
PODLIFT_INLINE T neg(Flags& flags, A a) {
    return sub(flags, T{0}, a);
}

template <class A, class T = ValueOf<A>>
PODLIFT_INLINE T inc(Flags& flags, A a) {
    const bool carry = flags.cf;
    const T result = add(flags, a, 1);
    flags.cf = carry;
    return result;
}

template <class A, class T = ValueOf<A>>
PODLIFT_INLINE T dec(Flags& flags, A a) {
    const bool carry = flags.cf;
    const T result = sub(flags, a, 1);
    flags.cf = carry;
    return result;
}

// AF is undefined.
template <class T>
PODLIFT_INLINE T set_logic_flags(Flags& flags, T result) {
    flags.cf = flags.of = flags.af = false;
    return set_result_flags(flags, result);
}

template <class A, class T = ValueOf<A>>
PODLIFT_INLINE T and_(Flags& flags, A a, Same<T> b) {
    return set_logic_flags<T>(flags, a & b);
}

template <class A, class T = ValueOf<A>>
PODLIFT_INLINE T or_(Flags& flags, A a, Same<T> b) {
    return set_logic_flags<T>(flags, a | b);
}

template <class A, class T = ValueOf<A>>
PODLIFT_INLINE T xor_(Flags& flags, A a, Same<T> b) {
    return set_logic_flags<T>(flags, a ^ b);
}

template <class A>
PODLIFT_INLINE void test(Flags& flags, A a, ValueOf<A> b) {
    and_(flags, a, b);
}

} // namespace podlift
