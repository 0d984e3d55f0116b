#include "harness/engines/operands.hpp"

namespace podlift::harness {

using lifter::Operation;

std::optional<Operation> decode_at(const Space& memory, Address address) {
    u32 size = lifter::max_instruction_length;
    if (!memory.is_mapped(address, size)) size = memory.is_mapped(address, 1) ? page_size - address % page_size : 0;
    return lifter::decode({memory.host(address), size}, address);
}

u32 register_value(const Cpu& cpu, lifter::Register reg) { return RegisterPart::of(reg).read(RegistersOf{cpu}); }

void set_register(Cpu& cpu, lifter::Register reg, u32 value) {
    const auto [number, shift, mask] = RegisterPart::of(reg);
    u32& whole = cpu.*general_registers[number].member;
    whole = (whole & ~(mask << shift)) | (value & mask) << shift;
}

AddressFormula::AddressFormula(const Operation& instruction, const lifter::Operand& operand)
    : bit_number_(RegisterPart::of(instruction.bit_number())), size_(operand.size()) {
    const lifter::MemoryPlace place = instruction.accessed_place(operand);
    base_ = RegisterPart::of(place.base);
    index_ = RegisterPart::of(place.index);
    scale_ = place.scale;
    displacement_ = place.displacement;
    if (instruction.address_width == 16 && !operand.is_stack_slot()) wrap_ = 0xffff;
    if (place.segment == lifter::reg::fs) segment_ = fs_base;
    if (place.segment == lifter::reg::gs) segment_ = gs_base;
}

Address effective_address(const Operation& instruction, const lifter::Operand& operand, const Cpu& cpu) {
    return AddressFormula(instruction, operand).evaluate(RegistersOf{cpu});
}

std::vector<MemoryAccess> memory_accesses(const Operation& instruction, const Cpu& before, const Cpu* after) {
    std::vector<MemoryAccess> accesses;
    for (const lifter::Operand& operand : instruction.operands) {
        if (!operand.is_accessed) continue;
        MemoryAccess access{effective_address(instruction, operand, before), operand.size(), operand.is_read,
                            operand.is_written, &operand};
        if (instruction.is_repeated()) {
            const u32 counter = instruction.address_width == 16 ? 0xffff : ~0U;
            const u32 count = after != nullptr ? (before.ecx - after->ecx) & counter : (before.ecx & counter) != 0;
            if (count == 0) continue;
            if (before.flags.df) access.address -= (count - 1) * access.size;
            access.size *= count;
        } else if (instruction.kind == lifter::Kind::enter) {
            const u32 level = instruction.operands[1].value % 32, word = instruction.operand_width / 8;
            if (level > 1)
                accesses.push_back({before.ebp - (level - 1) * word, (level - 1) * word, true, false, &operand});
            access = {before.esp - (level + 1) * word, (level + 1) * word, false, true, &operand};
        }
        accesses.push_back(access);
    }
    return accesses;
}

} // namespace podlift::harness
