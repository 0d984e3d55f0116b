#pragma once

#include "lifter/isa/operation.hpp"

namespace podlift::lifter {

// Sets of the general registers' bytes: bits 4n to 4n + 3 are those of the register with encoding n.
using RegisterBytes = u32;

constexpr RegisterBytes bytes_of(Register reg) {
    return reg.is_general() ? ((1U << reg.bits / 8) - 1) << (4 * reg.number + reg.offset) : 0;
}

struct RegisterEffect {
    RegisterBytes reads = 0;
    RegisterBytes writes = 0;     // perhaps
    RegisterBytes overwrites = 0; // always
};

// It includes the registers that are only implied, and knows that `xor eax, eax` reads nothing.
RegisterEffect register_effect(const Operation& instruction);

} // namespace podlift::lifter
