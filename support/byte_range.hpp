#pragma once

#include "support/types.hpp"

namespace podlift {

// The addresses from `begin` up to, but not including, `end`.
struct ByteRange {
    Address begin = 0;
    Address end = 0;

    static constexpr ByteRange at(Address address, u32 size) { return {address, address + size}; }

    constexpr u32 size() const { return end - begin; }
    constexpr bool contains(Address address) const { return address - begin < size(); }
    constexpr bool overlaps(ByteRange other) const { return begin < other.end && other.begin < end; }
};

} // namespace podlift
