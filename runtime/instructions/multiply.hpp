#pragma once

#include "runtime/instructions/flags.hpp"

// Multiplication defines only CF and OF, and division no flag. `high` and `low` are edx:eax, dx:ax or ah:al.
namespace podlift {

template <class T>
PODLIFT_INLINE i64 signed_product(Flags& flags, T a, T b) {
    const i64 product = i64{static_cast<Signed<T>>(a)} * static_cast<Signed<T>>(b);
    flags.cf = flags.of = product != static_cast<Signed<T>>(product);
    return product;
}

template <class A, class T = ValueOf<A>>
PODLIFT_INLINE T imul(Flags& flags, A a, Same<T> b) {
    return static_cast<T>(signed_product<T>(flags, a, b));
}

template <class High, class Low, class T = ValueOf<Low>>
PODLIFT_INLINE void imul(Flags& flags, High& high, Low& low, Same<T> factor) {
    const i64 product = signed_product<T>(flags, low, factor);
    low = static_cast<T>(product);
    high = static_cast<T>(product >> width<T>);
}

template <class High, class Low, class T = ValueOf<Low>>
PODLIFT_INLINE void mul(Flags& flags, High& high, Low& low, Same<T> factor) {
    const u64 product = u64{static_cast<T>(low)} * factor;
    flags.cf = flags.of = product >> width<T> != 0;
    low = static_cast<T>(product);
    high = static_cast<T>(product >> width<T>);
}

template <class High, class Low, class T = ValueOf<Low>>
PODLIFT_INLINE bool div_fails(const High& high, const Low&, Same<T> divisor) {
    return high >= divisor;
}

template <class High, class Low, class T = ValueOf<Low>>
PODLIFT_INLINE void div(High& high, Low& low, Same<T> divisor) {
    if (div_fails(high, low, divisor)) stop(Reason::divide);
    const u64 dividend = u64{static_cast<T>(high)} << width<T> | static_cast<T>(low);
    low = static_cast<T>(dividend / divisor);
    high = static_cast<T>(dividend % divisor);
}

template <class T>
PODLIFT_INLINE i64 signed_dividend(T high, T low) {
    return i64{static_cast<Signed<T>>(high)} << width<T> | low;
}

template <class High, class Low, class T = ValueOf<Low>>
PODLIFT_INLINE bool idiv_fails(const High& high, const Low& low, Same<T> by) {
    const i64 dividend = signed_dividend<T>(high, low), divisor = static_cast<Signed<T>>(by);
    // No quotient of the most negative dividend fits, and dividing it by -1 would trap on the host.
    if (divisor == 0 || dividend == INT64_MIN) return true;
    return dividend / divisor != static_cast<Signed<T>>(dividend / divisor);
}

template <class High, class Low, class T = ValueOf<Low>>
PODLIFT_INLINE void idiv(High& high, Low& low, Same<T> by) {
    if (idiv_fails(high, low, by)) stop(Reason::divide);
    const i64 dividend = signed_dividend<T>(high, low), divisor = static_cast<Signed<T>>(by);
    low = static_cast<T>(dividend / divisor);
    high = static_cast<T>(dividend % divisor);
}

} // namespace podlift
