#pragma once

#include <cstdint>

namespace podlift::x87 {

// st(index), chosen at run time.
struct Slot {
    unsigned index = 0;
};

template <unsigned I>
struct St {
    static_assert(I < 8);
    constexpr operator Slot() const { return {I}; }
};

inline constexpr St<0> st0;
inline constexpr St<1> st1;
inline constexpr St<2> st2;
inline constexpr St<3> st3;
inline constexpr St<4> st4;
inline constexpr St<5> st5;
inline constexpr St<6> st6;
inline constexpr St<7> st7;

enum class Constant { one, zero, pi, l2t, l2e, lg2, ln2 };

// The environment (14 or 28 bytes) or the whole state (94 or 108) in memory, for operands of 16 or 32 bits.
template <unsigned N>
struct Image {
    static_assert(N == 14 || N == 28 || N == 94 || N == 108);
    std::uint8_t bytes[N];
};

// A place in memory, with `Value load()` and `store(Value)`. Either may throw.
template <class T>
concept MemoryOperand = requires { typename T::Value; };

// These stand for memory, where a value has already been read or is yet to be written.
template <class T>
struct Held {
    using Value = T;
    T load() const { return value; }
    T value;
};

template <class T>
struct Kept {
    using Value = T;
    void store(T stored) const { value = stored; }
    T& value;
};

// destination = destination OPERATION source. subr and divr swap the two operands.
enum class Operation : std::uint8_t { add, mul, sub, subr, div, divr };

// Whether comparing a quiet NaN is an invalid operation (fcom) or not (fucom).
enum class Comparison : std::uint8_t { ordered, unordered };

} // namespace podlift::x87
