/* The x87's exact arithmetic for hand ports. Include hand_port.h, which includes this.
   Results are rounded as the guest's control word says, whatever the host and its rounding mode are. */
#ifndef PODLIFT_HAND_X87_H
#define PODLIFT_HAND_X87_H

#include "hand_port.h"

#define PODLIFT_BINARY(name, operation)                                                                        \
    static inline podlift_float80 podlift_##name(podlift_guest* guest, podlift_float80 a, podlift_float80 b) { \
        return guest->calculate(guest, operation, a, b);                                                       \
    }
PODLIFT_BINARY(fadd, PODLIFT_FADD)
PODLIFT_BINARY(fsub, PODLIFT_FSUB)
PODLIFT_BINARY(fmul, PODLIFT_FMUL)
PODLIFT_BINARY(fdiv, PODLIFT_FDIV)
PODLIFT_BINARY(fpatan, PODLIFT_FPATAN) /* the angle of the point whose y is a, and whose x is b */
#undef PODLIFT_BINARY

#define PODLIFT_UNARY(name, operation)                                                      \
    static inline podlift_float80 podlift_##name(podlift_guest* guest, podlift_float80 a) { \
        return guest->calculate(guest, operation, a, a);                                    \
    }
PODLIFT_UNARY(fsqrt, PODLIFT_FSQRT)
PODLIFT_UNARY(frndint, PODLIFT_FRNDINT)
PODLIFT_UNARY(fsin, PODLIFT_FSIN)
PODLIFT_UNARY(fcos, PODLIFT_FCOS)
#undef PODLIFT_UNARY

static inline podlift_float80 podlift_fchs(podlift_float80 a) {
    a.sign_exponent ^= 0x8000;
    return a;
}

static inline podlift_float80 podlift_fabs(podlift_float80 a) {
    a.sign_exponent &= 0x7fff;
    return a;
}

/* These are the bits that fcom leaves in the status word. */
enum { PODLIFT_GREATER = 0, PODLIFT_LESS = 0x100, PODLIFT_EQUAL = 0x4000, PODLIFT_UNORDERED = 0x4500 };

static inline int podlift_fcom(podlift_guest* guest, podlift_float80 a, podlift_float80 b) {
    guest->calculate(guest, PODLIFT_FCOM, a, b);
    return guest->x87_status & PODLIFT_UNORDERED;
}

/* podlift_from_i32 is fild, podlift_to_i32 is fistp, and those for f32 and f64 are fld and fstp. */
#define PODLIFT_CONVERSIONS(name, type, format)                                           \
    static inline podlift_float80 podlift_from_##name(podlift_guest* guest, type value) { \
        uint64_t bits = 0;                                                                \
        memcpy(&bits, &value, sizeof value);                                              \
        return guest->widen(guest, format, bits);                                         \
    }                                                                                     \
    static inline type podlift_to_##name(podlift_guest* guest, podlift_float80 value) {   \
        const uint64_t bits = guest->narrow(guest, format, value);                        \
        type narrow;                                                                      \
        memcpy(&narrow, &bits, sizeof narrow);                                            \
        return narrow;                                                                    \
    }
PODLIFT_CONVERSIONS(i16, int16_t, PODLIFT_I16)
PODLIFT_CONVERSIONS(i32, int32_t, PODLIFT_I32)
PODLIFT_CONVERSIONS(i64, int64_t, PODLIFT_I64)
PODLIFT_CONVERSIONS(f32, float, PODLIFT_F32)
PODLIFT_CONVERSIONS(f64, double, PODLIFT_F64)
#undef PODLIFT_CONVERSIONS

/* These move all 80 bits, for arguments and results on the x87's stack. */
static inline void podlift_fpush(podlift_guest* guest, podlift_float80 value) {
    memmove(guest->st + 1, guest->st, 7 * sizeof value);
    guest->st[0] = value;
    ++guest->x87_depth;
}

static inline podlift_float80 podlift_fpop(podlift_guest* guest) {
    const podlift_float80 value = guest->st[0];
    memmove(guest->st, guest->st + 1, 7 * sizeof value);
    guest->st[7] = value;
    --guest->x87_depth;
    return value;
}

#ifdef __cplusplus
namespace podlift {

// The same with operators: `(Real(guest, x) * scale + 0.5F).to_i32()`.
class Real {
public:
    Real(podlift_guest* guest, podlift_float80 value) : guest_(guest), value_(value) {}
    Real(podlift_guest* guest, int32_t value) : Real(guest, podlift_from_i32(guest, value)) {}
    Real(podlift_guest* guest, int64_t value) : Real(guest, podlift_from_i64(guest, value)) {}
    Real(podlift_guest* guest, float value) : Real(guest, podlift_from_f32(guest, value)) {}
    Real(podlift_guest* guest, double value) : Real(guest, podlift_from_f64(guest, value)) {}

    operator podlift_float80() const { return value_; }

    int16_t to_i16() const { return podlift_to_i16(guest_, value_); }
    int32_t to_i32() const { return podlift_to_i32(guest_, value_); }
    int64_t to_i64() const { return podlift_to_i64(guest_, value_); }
    float to_f32() const { return podlift_to_f32(guest_, value_); }
    double to_f64() const { return podlift_to_f64(guest_, value_); }

    Real operator-() const { return {guest_, podlift_fchs(value_)}; }
    Real abs() const { return {guest_, podlift_fabs(value_)}; }
    Real sqrt() const { return {guest_, podlift_fsqrt(guest_, value_)}; }
    Real rndint() const { return {guest_, podlift_frndint(guest_, value_)}; }
    Real sin() const { return {guest_, podlift_fsin(guest_, value_)}; }
    Real cos() const { return {guest_, podlift_fcos(guest_, value_)}; }

    // The right side is a Real, or a number that one can be made of.
#define PODLIFT_OPERATOR(sign, name)                                          \
    template <class Other>                                                    \
    Real operator sign(Other other) const {                                   \
        return {guest_, podlift_##name(guest_, value_, Real(guest_, other))}; \
    }                                                                         \
    template <class Other>                                                    \
    Real& operator sign##=(Other other) {                                     \
        return *this = operator sign(other);                                  \
    }
    PODLIFT_OPERATOR(+, fadd)
    PODLIFT_OPERATOR(-, fsub)
    PODLIFT_OPERATOR(*, fmul)
    PODLIFT_OPERATOR(/, fdiv)
#undef PODLIFT_OPERATOR

    // Gives PODLIFT_LESS or the like. Each of the operators is false for a NaN.
    template <class Other>
    int compare(Other other) const {
        return podlift_fcom(guest_, value_, Real(guest_, other));
    }
    template <class Other>
    bool operator<(Other other) const {
        return compare(other) == PODLIFT_LESS;
    }
    template <class Other>
    bool operator>(Other other) const {
        return compare(other) == PODLIFT_GREATER;
    }
    template <class Other>
    bool operator<=(Other other) const {
        return *this < other || compare(other) == PODLIFT_EQUAL;
    }
    template <class Other>
    bool operator>=(Other other) const {
        return *this > other || compare(other) == PODLIFT_EQUAL;
    }

private:
    podlift_guest* guest_;
    podlift_float80 value_;
};

} // namespace podlift
#endif

#endif
