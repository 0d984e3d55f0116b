#include "lifter/emit/variables.hpp"

#include <algorithm>

namespace podlift::lifter {

Variables::Variables(const Image& image, const std::map<std::string, Address>& listed) : image_(image) {
    add_symbols();
    if (std::ranges::any_of(image.symbols, [](const Symbol& each) { return each.is_local && !each.code; }))
        estimate_sizes();
    for (const auto& [name, address] : listed) {
        Variable& variable = variables_[address];
        if (!variable.is_listed) variable = {name, address, variable.size, true};
    }
}

// A linker marks the ends of sections with names such as __bss_start, which have no size and mean no variable.
void Variables::add_symbols() {
    for (const Symbol& symbol : image_.symbols) {
        if (symbol.code) continue;
        Variable& variable = variables_[symbol.address];
        const bool is_mark = symbol.size == 0 && (symbol.name.starts_with('_') || symbol.name.starts_with('#'));
        if (!is_mark && (variable.name.empty() || symbol.size > variable.size))
            variable = {symbol.name, symbol.address, symbol.size};
    }
}

// In a table that has even the private names, a variable reaches to the next. Literals have no name, but are read-only.
void Variables::estimate_sizes() {
    for (const Section& section : image_.sections) {
        const auto holds_it = [&](const Segment& each) { return section.address - each.address < each.bytes.size(); };
        const auto segment = std::ranges::find_if(image_.segments, holds_it);
        if (section.code || segment == image_.segments.end() || !segment->writable) continue;
        const auto end = variables_.lower_bound(section.address + section.size);
        for (auto each = variables_.lower_bound(section.address); each != end; ++each) {
            const Address next = std::next(each) == end ? section.address + section.size : std::next(each)->first;
            if (each->second.size == 0) each->second.size = next - each->first;
        }
    }
}

// A pointer that is compared may as well be the end of the variable before.
bool Variables::is_address(const Operation& instruction, const Operand& operand) const {
    const Encoding::Field& field =
        operand.is_memory() ? instruction.encoding.displacement : instruction.encoding.immediates[0];
    if (field.bits != 32 || (operand.is_immediate() && instruction.kind == Kind::cmp)) return false;
    if (!image_.relocations.empty())
        return std::ranges::binary_search(image_.relocations, instruction.address + field.offset);
    return operand.is_memory() || instruction.kind == Kind::mov || instruction.kind == Kind::push;
}

const Variables::Variable* Variables::named_by(const Operation& instruction, const Operand& operand) const {
    const Address address = operand.is_memory() ? operand.memory.displacement : operand.value;
    const auto next = variables_.upper_bound(address);
    if (next == variables_.begin() || (operand.is_memory() && !operand.memory.is_flat())) return nullptr;
    const Variable& variable = std::prev(next)->second;
    const u32 offset = address - variable.address;
    if (variable.name.empty() || (offset != 0 && offset >= variable.size)) return nullptr;
    if (!(variable.is_listed && offset == 0) && !is_address(instruction, operand)) return nullptr;
    if (!operand.is_memory() || operand.memory.is_fixed()) return &variable;

    // The code for table[i - 1] has the address of the last bytes of whatever stands before the table.
    const u32 room = variable.size != 0 ? variable.size : next == variables_.end() ? ~0U : next->first - address;
    const bool is_field_of_record = operand.memory.index && operand.memory.scale > room;
    const bool may_be_array = room > std::max(operand.size(), u32{operand.memory.scale}) || is_field_of_record;
    return may_be_array && offset < room / 2 + room % 2 ? &variable : nullptr;
}

} // namespace podlift::lifter
