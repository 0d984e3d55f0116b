#pragma once

#include <Zydis/Zydis.h>

#include "lifter/isa/operation.hpp"

// Only the sources of this folder include this header.
namespace podlift::lifter::zydis {

struct Decoded {
    // An Operation keeps its bytes, so that it need not keep all this.
    static Decoded of(const Operation& operation);

    ZydisDecodedInstruction info;
    std::array<ZydisDecodedOperand, ZYDIS_MAX_OPERAND_COUNT> operands;
};

// The kind must be that of one mnemonic.
ZydisMnemonic mnemonic_of(Kind kind);
ZydisRegister register_of(Register reg);
ZydisInstructionAttributes attribute_of(Prefix prefix);

} // namespace podlift::lifter::zydis
