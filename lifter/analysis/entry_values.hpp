#pragma once

#include <array>
#include <map>
#include <optional>
#include <set>

#include "lifter/isa/register_effect.hpp"

// Where the values that a routine was entered with have gone, at some point in it.
namespace podlift::lifter {

// Wider than an address, so that no sum of displacements overflows.
using Offset = std::int64_t;

// A dword in a register or in memory.
struct Traced {
    std::array<RegisterBytes, 4> may_hold{}; // for each of its bytes
    std::optional<unsigned> is_entry_value;  // of this register, on every path
    std::optional<Offset> is_stack_address;  // this far from esp at entry

    RegisterBytes sources(unsigned lanes = RegisterBytes::all_lanes) const;
    bool operator==(const Traced&) const = default;
};

// A dword of the stack, by its distance from esp at entry; or a global, in which a routine may park a register.
struct Slot {
    bool on_stack = false;
    Offset place = 0;

    auto operator<=>(const Slot&) const = default;
};

struct EntryValues {
    static EntryValues at_entry();

    // Where paths meet. True if anything has changed.
    bool merge(const EntryValues& other);

    std::optional<Offset> stack_height() const { return registers[reg::esp.number].is_stack_address; }
    void move_stack(Offset bytes);

    std::array<Traced, 8> registers;
    std::map<Slot, Traced> slots;             // those that some path has written
    std::set<unsigned> overwritten_arguments; // on every path
};

} // namespace podlift::lifter
