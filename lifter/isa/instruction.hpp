#pragma once

#include <Zydis/Zydis.h>

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "support/types.hpp"

namespace podlift::lifter {

// Where control goes after an instruction.
enum class Flow { next, jump, branch, call, ret, stop };

// Instructions that reach outside a flat user-mode process. Every engine gives them the same answer.
enum class Restriction {
    none,
    privileged,   // faults in user mode: hlt, cli, in, mov cr0...
    system_call,  // int n, sysenter, syscall
    system_state, // would show the host's descriptor tables: sgdt, sldt, lar...
};

// One instruction as a Pentium Pro with MMX decodes it.
struct Instruction {
    Address address = 0;
    ZydisDecodedInstruction info{};
    std::vector<ZydisDecodedOperand> operands; // the visible ones first

    ZydisMnemonic mnemonic() const { return info.mnemonic; }
    Address next() const { return address + info.length; }
    std::span<const ZydisDecodedOperand> visible() const { return {operands.data(), info.operand_count_visible}; }

    Flow flow() const;
    std::optional<Address> direct_target() const;
    Restriction restriction() const;
    bool is_far() const { return info.meta.branch_type == ZYDIS_BRANCH_TYPE_FAR; }
    bool is_x87() const; // an opcode from D8 to DF, or fwait
    bool is_mmx() const;
    bool is_repeated() const;  // a string instruction under F2 or F3
    bool is_supported() const; // the Pentium, Pentium MMX or Pentium Pro has it

    // Intel syntax.
    std::string text() const;
};

// Nothing if the bytes are no instruction, or end inside one.
std::optional<Instruction> decode(std::span<const u8> bytes, Address address);

} // namespace podlift::lifter
