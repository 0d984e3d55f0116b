#pragma once

#include "lifter/isa/operation.hpp"
#include "lifter/isa/register_bytes.hpp"

namespace podlift::lifter {

struct RegisterEffect {
    RegisterBytes reads;
    RegisterBytes writes;     // It may write these,
    RegisterBytes overwrites; // and always writes these.
};

// It includes the registers that are only implied, and knows that `xor eax, eax` reads nothing.
RegisterEffect register_effect(const Operation& instruction);

} // namespace podlift::lifter
