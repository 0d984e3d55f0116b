#pragma once

#include "runtime/operand.hpp"
#include "x87/fpu.hpp"

namespace podlift {

// The significand of a physical x87 register. Any use puts the FPU into its MMX state.
class MmxRegister {
public:
    using Value = u64;

    MmxRegister(x87::Reference& fpu, int number) : fpu_(fpu), number_(number) {}
    MmxRegister(const MmxRegister&) = default;

    PODLIFT_INLINE operator u64() const {
        fpu_.enter_mmx();
        return fpu_.mmx(number_);
    }
    PODLIFT_INLINE MmxRegister& operator=(u64 value) {
        fpu_.enter_mmx();
        fpu_.set_mmx(number_, value);
        return *this;
    }
    PODLIFT_INLINE MmxRegister& operator=(const MmxRegister& other) { return *this = static_cast<u64>(other); }

private:
    x87::Reference& fpu_;
    int number_;
};

namespace lanes {

template <class Lane>
inline constexpr unsigned count = 8 / sizeof(Lane);

template <class Lane>
constexpr i64 get(u64 packed, unsigned i) {
    return static_cast<Lane>(packed >> i * width<Lane>);
}

// Packs `lane(0)`, `lane(1)`..., each cut to its width.
template <class Lane, class Function>
constexpr u64 make(Function lane) {
    u64 packed = 0;
    for (unsigned i = 0; i < count<Lane>; ++i)
        packed |= u64{static_cast<std::make_unsigned_t<Lane>>(lane(i))} << i * width<Lane>;
    return packed;
}

template <class Lane, class Function>
constexpr u64 zip(u64 a, u64 b, Function combine) {
    return make<Lane>([=](unsigned i) { return combine(get<Lane>(a, i), get<Lane>(b, i)); });
}

template <class Lane>
constexpr i64 saturate(i64 value) {
    const i64 highest = (i64{1} << (width<Lane> - std::is_signed_v<Lane>)) - 1;
    const i64 lowest = std::is_signed_v<Lane> ? -highest - 1 : 0;
    return value < lowest ? lowest : value > highest ? highest : value;
}

template <class Lane, int Sign>
constexpr u64 add(u64 a, u64 b) {
    return zip<Lane>(a, b, [](i64 x, i64 y) { return x + Sign * y; });
}

template <class Lane, int Sign>
constexpr u64 add_saturating(u64 a, u64 b) {
    return zip<Lane>(a, b, [](i64 x, i64 y) { return saturate<Lane>(x + Sign * y); });
}

template <class Lane>
constexpr u64 equal(u64 a, u64 b) {
    return zip<Lane>(a, b, [](i64 x, i64 y) { return x == y ? -1 : 0; });
}

template <class Lane>
constexpr u64 greater(u64 a, u64 b) {
    return zip<Lane>(a, b, [](i64 x, i64 y) { return x > y ? -1 : 0; });
}

template <class Lane>
constexpr u64 shift_left(u64 a, u64 by) {
    return by >= width<Lane> ? 0 : make<Lane>([=](unsigned i) { return get<Lane>(a, i) << by; });
}

// Arithmetic for signed lanes.
template <class Lane>
constexpr u64 shift_right(u64 a, u64 by) {
    return make<Lane>([=](unsigned i) { return get<Lane>(a, i) >> (by < 63 ? by : 63); });
}

template <class From, class To>
constexpr u64 narrow(u64 a, u64 b) {
    return make<To>([=](unsigned i) { return saturate<To>(get<From>(i < count<From> ? a : b, i % count<From>)); });
}

// Interleaves the low halves.
template <class Lane>
constexpr u64 interleave(u64 a, u64 b) {
    return make<Lane>([=](unsigned i) { return get<Lane>(i % 2 == 0 ? a : b, i / 2); });
}

} // namespace lanes

inline u64 paddb(u64 a, u64 b) { return lanes::add<u8, 1>(a, b); }
inline u64 paddw(u64 a, u64 b) { return lanes::add<u16, 1>(a, b); }
inline u64 paddd(u64 a, u64 b) { return lanes::add<u32, 1>(a, b); }
inline u64 psubb(u64 a, u64 b) { return lanes::add<u8, -1>(a, b); }
inline u64 psubw(u64 a, u64 b) { return lanes::add<u16, -1>(a, b); }
inline u64 psubd(u64 a, u64 b) { return lanes::add<u32, -1>(a, b); }
inline u64 paddsb(u64 a, u64 b) { return lanes::add_saturating<i8, 1>(a, b); }
inline u64 paddsw(u64 a, u64 b) { return lanes::add_saturating<i16, 1>(a, b); }
inline u64 paddusb(u64 a, u64 b) { return lanes::add_saturating<u8, 1>(a, b); }
inline u64 paddusw(u64 a, u64 b) { return lanes::add_saturating<u16, 1>(a, b); }
inline u64 psubsb(u64 a, u64 b) { return lanes::add_saturating<i8, -1>(a, b); }
inline u64 psubsw(u64 a, u64 b) { return lanes::add_saturating<i16, -1>(a, b); }
inline u64 psubusb(u64 a, u64 b) { return lanes::add_saturating<u8, -1>(a, b); }
inline u64 psubusw(u64 a, u64 b) { return lanes::add_saturating<u16, -1>(a, b); }

inline u64 pmullw(u64 a, u64 b) {
    return lanes::zip<i16>(a, b, [](i64 x, i64 y) { return x * y; });
}
inline u64 pmulhw(u64 a, u64 b) {
    return lanes::zip<i16>(a, b, [](i64 x, i64 y) { return x * y >> 16; });
}
inline u64 pmaddwd(u64 a, u64 b) {
    const auto product = [=](unsigned i) { return lanes::get<i16>(a, i) * lanes::get<i16>(b, i); };
    return lanes::make<i32>([=](unsigned i) { return product(2 * i) + product(2 * i + 1); });
}

inline u64 pcmpeqb(u64 a, u64 b) { return lanes::equal<i8>(a, b); }
inline u64 pcmpeqw(u64 a, u64 b) { return lanes::equal<i16>(a, b); }
inline u64 pcmpeqd(u64 a, u64 b) { return lanes::equal<i32>(a, b); }
inline u64 pcmpgtb(u64 a, u64 b) { return lanes::greater<i8>(a, b); }
inline u64 pcmpgtw(u64 a, u64 b) { return lanes::greater<i16>(a, b); }
inline u64 pcmpgtd(u64 a, u64 b) { return lanes::greater<i32>(a, b); }

inline u64 pand(u64 a, u64 b) { return a & b; }
inline u64 pandn(u64 a, u64 b) { return ~a & b; }
inline u64 por(u64 a, u64 b) { return a | b; }
inline u64 pxor(u64 a, u64 b) { return a ^ b; }

inline u64 psllw(u64 a, u64 by) { return lanes::shift_left<u16>(a, by); }
inline u64 pslld(u64 a, u64 by) { return lanes::shift_left<u32>(a, by); }
inline u64 psllq(u64 a, u64 by) { return by < 64 ? a << by : 0; }
inline u64 psrlw(u64 a, u64 by) { return lanes::shift_right<u16>(a, by); }
inline u64 psrld(u64 a, u64 by) { return lanes::shift_right<u32>(a, by); }
inline u64 psrlq(u64 a, u64 by) { return by < 64 ? a >> by : 0; }
inline u64 psraw(u64 a, u64 by) { return lanes::shift_right<i16>(a, by); }
inline u64 psrad(u64 a, u64 by) { return lanes::shift_right<i32>(a, by); }

inline u64 packsswb(u64 a, u64 b) { return lanes::narrow<i16, i8>(a, b); }
inline u64 packssdw(u64 a, u64 b) { return lanes::narrow<i32, i16>(a, b); }
inline u64 packuswb(u64 a, u64 b) { return lanes::narrow<i16, u8>(a, b); }
inline u64 punpcklbw(u64 a, u64 b) { return lanes::interleave<u8>(a, b); }
inline u64 punpcklwd(u64 a, u64 b) { return lanes::interleave<u16>(a, b); }
inline u64 punpckldq(u64 a, u64 b) { return lanes::interleave<u32>(a, b); }
inline u64 punpckhbw(u64 a, u64 b) { return punpcklbw(a >> 32, b >> 32); }
inline u64 punpckhwd(u64 a, u64 b) { return punpcklwd(a >> 32, b >> 32); }
inline u64 punpckhdq(u64 a, u64 b) { return punpckldq(a >> 32, b >> 32); }

} // namespace podlift
