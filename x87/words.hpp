#pragma once

#include <cstdint>

// The fields of the status and control words.
namespace podlift::x87 {

namespace status {

// The control word's masks have the same positions as these six.
inline constexpr unsigned invalid = 0x01, denormal = 0x02, zero_divide = 0x04;
inline constexpr unsigned overflow = 0x08, underflow = 0x10, inexact = 0x20;
inline constexpr unsigned exceptions = 0x3f;

inline constexpr unsigned stack_fault = 0x40, summary = 0x80, busy = 0x8000;
inline constexpr unsigned c0 = 0x100, c1 = 0x200, c2 = 0x400, c3 = 0x4000;
inline constexpr unsigned conditions = c0 | c1 | c2 | c3;
inline constexpr unsigned top_shift = 11, top = 7 << top_shift;

// What a comparison leaves in the condition codes.
inline constexpr unsigned greater = 0, less = c0, equal = c3, unordered = c0 | c2 | c3;

} // namespace status

enum class Rounding : std::uint8_t { nearest, down, up, chop };

constexpr Rounding rounding_of(unsigned control) { return static_cast<Rounding>(control >> 10 & 3); }

// In bits. The reserved setting acts as the widest.
constexpr int precision_of(unsigned control) {
    const unsigned field = control >> 8 & 3;
    return field == 0 ? 24 : field == 2 ? 53 : 64;
}

constexpr bool masks_everything(unsigned control) { return (control & status::exceptions) == status::exceptions; }

// The reserved bits read the same whatever was loaded.
constexpr std::uint16_t as_loaded(unsigned control) { return (control & 0x1f3f) | 0x40; }

// As fcomi reports a comparison.
template <class Flags>
[[gnu::always_inline]] inline void set_flags(Flags& flags, unsigned order) {
    flags.cf = (order & status::c0) != 0;
    flags.pf = (order & status::c2) != 0;
    flags.zf = (order & status::c3) != 0;
    flags.of = flags.sf = flags.af = false;
}

} // namespace podlift::x87
