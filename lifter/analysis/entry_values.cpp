#include "lifter/analysis/entry_values.hpp"

namespace podlift::lifter {
namespace {

bool merge_into(Traced& value, const Traced& other) {
    const Traced before = value;
    for (unsigned i = 0; i < 4; ++i) value.may_hold[i] |= other.may_hold[i];
    if (value.is_entry_value != other.is_entry_value) value.is_entry_value.reset();
    if (value.is_stack_address != other.is_stack_address) value.is_stack_address.reset();
    return value != before;
}

} // namespace

RegisterBytes Traced::sources(unsigned lanes) const {
    RegisterBytes all;
    for (unsigned i = 0; i < 4; ++i) {
        if ((lanes >> i & 1) != 0) all |= may_hold[i];
    }
    return all;
}

EntryValues EntryValues::at_entry() {
    EntryValues values;
    for (unsigned number = 0; number < 8; ++number) {
        for (unsigned i = 0; i < 4; ++i) values.registers[number].may_hold[i] = RegisterBytes::of(number, 1U << i);
        values.registers[number].is_entry_value = number;
    }
    values.registers[reg::esp.number] = {.is_stack_address = 0};
    return values;
}

bool EntryValues::merge(const EntryValues& other) {
    bool has_changed = false;
    for (unsigned i = 0; i < 8; ++i) has_changed |= merge_into(registers[i], other.registers[i]);
    for (const auto& [slot, value] : other.slots) has_changed |= slots.try_emplace(slot).second;
    for (auto& [slot, value] : slots) {
        const auto theirs = other.slots.find(slot);
        has_changed |= merge_into(value, theirs == other.slots.end() ? Traced{} : theirs->second);
    }
    has_changed |= std::erase_if(overwritten_arguments,
                                 [&](unsigned number) { return !other.overwritten_arguments.contains(number); }) > 0;
    return has_changed;
}

void EntryValues::move_stack(Offset bytes) {
    if (auto& height = registers[reg::esp.number].is_stack_address) *height += bytes;
}

} // namespace podlift::lifter
