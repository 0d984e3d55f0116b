#pragma once

#include <type_traits>

#include "runtime/types.hpp"

// An operand is a plain integer, or a stand-in for one with a `Value` type: part of a register, or a cell of memory.
namespace podlift {

template <class Operand>
struct OperandTraits {
    using Value = Operand;
};

template <class Operand>
    requires std::is_class_v<Operand>
struct OperandTraits<Operand> {
    using Value = typename Operand::Value;
};

template <class Operand>
using ValueOf = typename OperandTraits<std::remove_cvref_t<Operand>>::Value;

// A parameter that takes its width from another.
template <class T>
using Same = std::type_identity_t<T>;

template <class T>
using Signed = std::make_signed_t<T>;

template <class T>
inline constexpr unsigned width = sizeof(T) * 8;

template <class T>
PODLIFT_INLINE bool top_bit(T value) {
    return static_cast<Signed<T>>(value) < 0;
}

// al, ah or ax: a view of some bits of a register.
template <class T, unsigned Shift>
class Part {
public:
    using Value = T;

    PODLIFT_INLINE explicit Part(u32& whole) : whole_(whole) {}
    Part(const Part&) = default;

    PODLIFT_INLINE operator T() const { return static_cast<T>(whole_ >> Shift); }
    PODLIFT_INLINE Part& operator=(T value) {
        // g++ makes one byte move of this, and several instructions of a mask and a shift.
        u32 whole = whole_;
        __builtin_memcpy(reinterpret_cast<u8*>(&whole) + Shift / 8, &value, sizeof value);
        whole_ = whole;
        return *this;
    }
    PODLIFT_INLINE Part& operator=(const Part& other) { return *this = static_cast<T>(other); }

private:
    u32& whole_;
};

using LowByte = Part<u8, 0>;
using HighByte = Part<u8, 8>;
using LowWord = Part<u16, 0>;

} // namespace podlift
