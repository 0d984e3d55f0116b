#pragma once

#include <initializer_list>
#include <span>

#include "harness/cases/random.hpp"
#include "runtime/types.hpp"
#include "x87/state.hpp"

namespace podlift::harness::selftest {

u64 seed_of(std::span<const u8> bytes);

// Seeded operands, with the edges of each format frequent.
class Values {
public:
    explicit Values(u64 seed) : random_(seed) {}

    u64 bits() { return random_.next(); }
    u32 below(u32 limit) { return (bits() >> 32) * limit >> 32; }
    int between(int lowest, int highest) { return lowest + static_cast<int>(below(highest - lowest + 1)); }
    bool one_in(u32 count) { return below(count) == 0; }
    template <class T>
    T one_of(std::initializer_list<T> choices) {
        return choices.begin()[below(choices.size())];
    }

    // An integer of this many bits.
    u64 integer(unsigned width);
    // Lanes of 8, 16 or 32 bits that fill this many, so that each part of a register meets its own edges.
    u64 packed(unsigned width);

    // Draws a number of any class, unsupported encodings included.
    x87::Float80 real();
    // The same, or often one that nearly cancels `other` or just reaches its last place.
    x87::Float80 real_beside(x87::Float80 other);
    // A float or a double.
    u64 narrow_real_beside(x87::Float80 other, unsigned width);
    x87::Bcd decimal();
    // One of the 12 modes, and at times with exceptions unmasked.
    u16 control_word();
    // It has no exception pending.
    x87::State fpu(unsigned operands);

private:
    u64 significand();

    Random random_;
};

} // namespace podlift::harness::selftest
