#pragma once

#include "lifter/isa/register.hpp"

namespace podlift::lifter {

// A set of the general registers' bytes. A mask of `lanes` names bytes of one register, with bit 0 for its lowest.
class RegisterBytes {
public:
    static constexpr unsigned all_lanes = 0b1111;

    constexpr RegisterBytes() = default;
    static constexpr RegisterBytes all() { return RegisterBytes(~0U); }
    static constexpr RegisterBytes of(unsigned number, unsigned lanes = all_lanes) {
        return RegisterBytes(lanes << 4 * number);
    }

    constexpr unsigned lanes(unsigned number) const { return mask_ >> 4 * number & all_lanes; }
    constexpr bool empty() const { return mask_ == 0; }
    constexpr bool overlaps(RegisterBytes other) const { return (mask_ & other.mask_) != 0; }
    // Bits 4n to 4n + 3 are those of the register with encoding n.
    constexpr u32 mask() const { return mask_; }

    constexpr RegisterBytes without(RegisterBytes other) const { return RegisterBytes(mask_ & ~other.mask_); }
    constexpr RegisterBytes operator&(RegisterBytes other) const { return RegisterBytes(mask_ & other.mask_); }
    constexpr RegisterBytes operator|(RegisterBytes other) const { return RegisterBytes(mask_ | other.mask_); }
    constexpr RegisterBytes& operator|=(RegisterBytes other) { return *this = *this | other; }
    bool operator==(const RegisterBytes&) const = default;

private:
    constexpr explicit RegisterBytes(u32 mask) : mask_(mask) {}

    u32 mask_ = 0;
};

constexpr RegisterBytes bytes_of(Register reg) {
    return reg.is_general() ? RegisterBytes::of(reg.number, ((1U << reg.bits / 8) - 1) << reg.offset) : RegisterBytes();
}

// Every calling convention of the period lets a callee change the first set, and has it keep the second.
inline constexpr RegisterBytes scratch_registers = bytes_of(reg::eax) | bytes_of(reg::ecx) | bytes_of(reg::edx);
inline constexpr RegisterBytes callee_saved_registers =
    bytes_of(reg::ebx) | bytes_of(reg::ebp) | bytes_of(reg::esi) | bytes_of(reg::edi);

} // namespace podlift::lifter
