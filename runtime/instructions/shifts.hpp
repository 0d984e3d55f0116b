#pragma once

#include "runtime/instructions/flags.hpp"

// A count is taken modulo 32, and 0 changes no flag. OF is defined for a count of 1 only, and AF for none.
namespace podlift {

template <class T>
PODLIFT_INLINE T set_shift_flags(Flags& flags, T before, T result, bool carry) {
    flags.cf = carry;
    flags.of = top_bit(before) != top_bit(result);
    flags.af = false;
    return set_result_flags(flags, result);
}

template <class A, class T = ValueOf<A>>
PODLIFT_INLINE T shl(Flags& flags, A operand, u32 count) {
    const T a = operand;
    if ((count &= 31) == 0) return a;
    return set_shift_flags<T>(flags, a, u32{a} << count, top_bit<T>(u32{a} << (count - 1)));
}

template <class A, class T = ValueOf<A>>
PODLIFT_INLINE T shr(Flags& flags, A operand, u32 count) {
    const T a = operand;
    if ((count &= 31) == 0) return a;
    return set_shift_flags<T>(flags, a, u32{a} >> count, (u32{a} >> (count - 1) & 1) != 0);
}

template <class A, class T = ValueOf<A>>
PODLIFT_INLINE T sar(Flags& flags, A operand, u32 count) {
    const T a = operand;
    if ((count &= 31) == 0) return a;
    const i32 extended = static_cast<Signed<T>>(a);
    return set_shift_flags<T>(flags, a, extended >> count, (extended >> (count - 1) & 1) != 0);
}

// With 16 bits, a count above 16 gives an undefined result.
template <class A, class T = ValueOf<A>>
PODLIFT_INLINE T shld(Flags& flags, A operand, Same<T> fill, u32 count) {
    const T a = operand;
    if ((count &= 31) == 0) return a;
    const u64 joined = (u64{a} << width<T> | fill) << (64 - 2 * width<T>);
    return set_shift_flags<T>(flags, a, joined << count >> (64 - width<T>), top_bit(joined << (count - 1)));
}

template <class A, class T = ValueOf<A>>
PODLIFT_INLINE T shrd(Flags& flags, A operand, Same<T> fill, u32 count) {
    const T a = operand;
    if ((count &= 31) == 0) return a;
    const u64 joined = u64{fill} << width<T> | a;
    return set_shift_flags<T>(flags, a, joined >> count, (joined >> (count - 1) & 1) != 0);
}

// Rotates change only CF and OF.
template <class A, class T = ValueOf<A>>
PODLIFT_INLINE T rol(Flags& flags, A operand, u32 count) {
    const T a = operand;
    if ((count &= 31) == 0) return a;
    const T result = std::rotl(a, static_cast<int>(count));
    flags.cf = (result & 1) != 0;
    flags.of = top_bit(result) != flags.cf;
    return result;
}

template <class A, class T = ValueOf<A>>
PODLIFT_INLINE T ror(Flags& flags, A operand, u32 count) {
    const T a = operand;
    if ((count &= 31) == 0) return a;
    const T result = std::rotr(a, static_cast<int>(count));
    flags.cf = top_bit(result);
    flags.of = top_bit<T>(result ^ result << 1);
    return result;
}

// Rotates the value and CF, as one number of 9, 17 or 33 bits.
template <class T>
PODLIFT_INLINE T rotate_through_carry(Flags& flags, T a, u32 left) {
    const u64 joined = u64{flags.cf} << width<T> | a;
    const u64 rotated = joined << left | joined >> (width<T> + 1 - left);
    flags.cf = (rotated >> width<T> & 1) != 0;
    return static_cast<T>(rotated);
}

template <class A, class T = ValueOf<A>>
PODLIFT_INLINE T rcl(Flags& flags, A operand, u32 count) {
    const T a = operand;
    if ((count &= 31) == 0) return a;
    const T result = rotate_through_carry(flags, a, count % (width<T> + 1));
    flags.of = top_bit(result) != flags.cf;
    return result;
}

template <class A, class T = ValueOf<A>>
PODLIFT_INLINE T rcr(Flags& flags, A operand, u32 count) {
    const T a = operand;
    if ((count &= 31) == 0) return a;
    const T result = rotate_through_carry(flags, a, width<T> + 1 - count % (width<T> + 1));
    flags.of = top_bit<T>(result ^ result << 1);
    return result;
}

} // namespace podlift
