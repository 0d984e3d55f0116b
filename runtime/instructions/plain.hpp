#pragma once

#include "runtime/instructions/multiply.hpp"
#include "runtime/instructions/shifts.hpp"

// Instructions whose flags nothing reads. Most are C++'s own operators.
namespace podlift {

// `al += 1` and `mem.u32(address) >>= 4`. A temporary can be assigned to, since it only stands for the operand.
// clang looks at a concept too late to keep these away from built-in types, so they name a member.
// NOLINTBEGIN(bugprone-macro-parentheses): its arguments are operators
#define PODLIFT_COMPOUND_ASSIGNMENT(assignment, operation)                         \
    template <class Operand, class = typename std::remove_cvref_t<Operand>::Value> \
    PODLIFT_INLINE void operator assignment(Operand&& operand, u32 other) {        \
        const ValueOf<Operand> value = operand;                                    \
        operand = static_cast<ValueOf<Operand>>(value operation other);            \
    }
// NOLINTEND(bugprone-macro-parentheses)
PODLIFT_COMPOUND_ASSIGNMENT(+=, +)
PODLIFT_COMPOUND_ASSIGNMENT(-=, -)
PODLIFT_COMPOUND_ASSIGNMENT(*=, *)
PODLIFT_COMPOUND_ASSIGNMENT(&=, &)
PODLIFT_COMPOUND_ASSIGNMENT(|=, |)
PODLIFT_COMPOUND_ASSIGNMENT(^=, ^)
PODLIFT_COMPOUND_ASSIGNMENT(<<=, <<)
PODLIFT_COMPOUND_ASSIGNMENT(>>=, >>)
#undef PODLIFT_COMPOUND_ASSIGNMENT

template <class A, class T = ValueOf<A>>
PODLIFT_INLINE T rol(A operand, u32 count) {
    Flags unread;
    return rol(unread, operand, count);
}

template <class A, class T = ValueOf<A>>
PODLIFT_INLINE T ror(A operand, u32 count) {
    Flags unread;
    return ror(unread, operand, count);
}

template <class A, class T = ValueOf<A>>
PODLIFT_INLINE T shld(A operand, Same<T> fill, u32 count) {
    Flags unread;
    return shld(unread, operand, fill, count);
}

template <class A, class T = ValueOf<A>>
PODLIFT_INLINE T shrd(A operand, Same<T> fill, u32 count) {
    Flags unread;
    return shrd(unread, operand, fill, count);
}

template <class High, class Low, class T = ValueOf<Low>>
PODLIFT_INLINE void mul(High& high, Low& low, Same<T> factor) {
    Flags unread;
    mul(unread, high, low, factor);
}

template <class High, class Low, class T = ValueOf<Low>>
    requires(!std::is_same_v<High, Flags>)
PODLIFT_INLINE void imul(High& high, Low& low, Same<T> factor) {
    Flags unread;
    imul(unread, high, low, factor);
}

} // namespace podlift
