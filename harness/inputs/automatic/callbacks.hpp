#pragma once

#include <array>

#include "lifter/flow/program.hpp"

// What an input that is called points at: stubbed imports. Every engine and the port have those already, so no target
// has to be learned, and none that was made up goes into the learned file.
namespace podlift::harness::automatic {

// These pop nothing, and return 0, 1 and -1. They lie beyond all imports, at the same addresses in every binary.
inline constexpr std::array<Address, 3> constant_callbacks{
    lifter::import_area + 0x200000, lifter::import_area + 0x200010, lifter::import_area + 0x200020};

// This one pops so many bytes, and returns the dword at thread_cell::callback_result, which is an input like any other.
constexpr Address callback_popping(u32 bytes) {
    return constant_callbacks.back() + lifter::import_size * (1 + bytes / 4);
}

constexpr bool is_callback(Address address) {
    constexpr u32 page = 0x1000;
    return address - constant_callbacks[0] < page && address % lifter::import_size == 0;
}

// Whether the routine or a callee goes through a pointer that the file does not give.
bool may_call_back(const lifter::Program& program, Address entry);

// Adds those that the program's calls may need.
void add_callbacks(lifter::Image& image, const lifter::Program& program);

} // namespace podlift::harness::automatic
