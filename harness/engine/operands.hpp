#pragma once

#include <optional>
#include <vector>

#include "harness/memory/space.hpp"
#include "lifter/decode/instruction.hpp"
#include "runtime/cpu.hpp"

namespace podlift::harness {

struct MemoryAccess {
    Address address = 0;
    u32 size = 0;
    bool read = false;
    bool written = false;
};

// The instruction that memory holds now, patches included.
std::optional<lifter::Instruction> decode_at(const Space& memory, Address address);

// The value of a general register, or of a part of one.
u32 register_value(const Cpu& cpu, ZydisRegister reg);

// Where a memory operand points, with the base of fs or gs.
Address effective_address(const lifter::Instruction& instruction, const ZydisDecodedOperand& operand, const Cpu& cpu);

// All the memory that the instruction touches when run from `before`, the stack and strings included.
// A repeated string instruction needs `after` to tell how far it went; without it, this is its first iteration.
std::vector<MemoryAccess> memory_accesses(const lifter::Instruction& instruction, const Cpu& before,
                                          const Cpu* after = nullptr);

} // namespace podlift::harness
