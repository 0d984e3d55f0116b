#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "lifter/support/types.hpp"
#include "runtime/cpu.hpp"

namespace podlift::harness {

// The return address of every case: an address in the system page, which all engines map alike.
inline constexpr Address return_address = 0xfe000000;

// Whole pages outside the image: the stack, a buffer or a thread block. They cannot be executed.
struct Region {
    Address address = 0;
    u32 size = 0;
    bool writable = true;
    u64 junk = 0; // the seed of its contents; 0 for zeros

    bool operator==(const Region&) const = default;
};

struct Patch {
    Address address = 0;
    Bytes bytes;

    bool operator==(const Patch&) const = default;
};

// Memory laid over what is below: first the regions, then the patches in order, which may land on any mapped page.
struct Layer {
    std::vector<Region> regions;
    std::vector<Patch> patches;

    bool operator==(const Layer&) const = default;
};

// A further call within one case. Once the call before it has returned, each engine applies the patches to its own
// memory, as that call left it, and runs from these registers.
struct NextCall {
    Cpu cpu;
    std::vector<Patch> patches;

    bool operator==(const NextCall&) const = default;
};

// Memory that an entry's expectations refer to by name.
struct Watch {
    std::string name;
    Address address = 0;
    u32 size = 0;

    bool operator==(const Watch&) const = default;
};

// One call of a routine, as plain data. Memory is the image, then `setup`, then `memory`.
struct Case {
    std::string routine;
    u64 seed = 0;
    u64 index = 0;
    Cpu cpu; // eip is the routine's entry, and [esp] holds return_address
    std::shared_ptr<const Layer> setup;
    Layer memory;
    std::vector<NextCall> next_calls;
    std::vector<Watch> watches;
};

// The junk that a region with this seed holds from `address` on. Each byte depends on the seed and its address alone.
void fill_junk(u64 seed, Address address, std::span<u8> bytes);

} // namespace podlift::harness
