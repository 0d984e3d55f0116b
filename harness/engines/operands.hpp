#pragma once

#include <optional>
#include <vector>

#include "harness/engines/space.hpp"
#include "lifter/isa/operation.hpp"
#include "runtime/cpu.hpp"

namespace podlift::harness {

struct MemoryAccess {
    Address address = 0;
    u32 size = 0;
    bool read = false;
    bool written = false;
    const lifter::Operand* operand = nullptr; // if it is an instruction's

    ByteRange range() const { return ByteRange::at(address, size); }
};

// The instruction that memory holds now, patches included.
std::optional<lifter::Operation> decode_at(const Space& memory, Address address);

// `Registers` below is anything with this method, such as a Paused engine.
struct RegistersOf {
    const Cpu& cpu;

    u32 general_register(unsigned number) const { return cpu.*general_registers[number].member; }
};

// Some bits of a general register. The default is none, and reads as 0.
struct RegisterPart {
    unsigned number = 0;
    unsigned shift = 0;
    u32 mask = 0;

    static constexpr RegisterPart of(lifter::Register reg) {
        return reg.is_general() ? RegisterPart{reg.number, 8U * reg.offset, ~0U >> (32 - reg.bits)} : RegisterPart{};
    }

    template <class Registers>
    u32 read(const Registers& registers) const {
        return mask == 0 ? 0 : registers.general_register(number) >> shift & mask;
    }
};

// How a memory operand gets its address from the registers.
class AddressFormula {
public:
    AddressFormula(const lifter::Operation& instruction, const lifter::Operand& operand);

    u32 size() const { return size_; }

    template <class Registers>
    Address evaluate(const Registers& registers) const {
        u32 offset = base_.read(registers) + index_.read(registers) * scale_ + displacement_;
        if (const u32 bit = bit_number_.read(registers); bit != 0) {
            offset += size_ == 2 ? (static_cast<i16>(bit) >> 4) * 2 : (static_cast<i32>(bit) >> 5) * 4;
        }
        return segment_ + (offset & wrap_);
    }

private:
    RegisterPart base_, index_, bit_number_;
    u32 scale_, displacement_, size_;
    u32 wrap_ = ~0U;
    Address segment_ = 0;
};

// The value of a general register, or of a part of one.
u32 register_value(const Cpu& cpu, lifter::Register reg);

void set_register(Cpu& cpu, lifter::Register reg, u32 value);

// Where a memory operand points, with the base of fs or gs.
Address effective_address(const lifter::Operation& instruction, const lifter::Operand& operand, const Cpu& cpu);

// All the memory that the instruction touches when run from `before`, the stack and strings included.
// A repeated string instruction needs `after` to tell how far it went; without it, this is its first iteration.
std::vector<MemoryAccess> memory_accesses(const lifter::Operation& instruction, const Cpu& before,
                                          const Cpu* after = nullptr);

} // namespace podlift::harness
