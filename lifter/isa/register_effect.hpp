#pragma once

#include "lifter/isa/instruction.hpp"

namespace podlift::lifter {

// Sets of the general registers' bytes: bits 4n to 4n + 3 are those of the register with encoding n.
using RegisterBytes = u32;

RegisterBytes bytes_of(ZydisRegister reg);

struct RegisterEffect {
    RegisterBytes reads = 0;
    RegisterBytes writes = 0;     // perhaps
    RegisterBytes overwrites = 0; // always
};

// With what Zydis leaves out, and knowing that `xor eax, eax` reads nothing.
RegisterEffect register_effect(const Instruction& instruction);

} // namespace podlift::lifter
