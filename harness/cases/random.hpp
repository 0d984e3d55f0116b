#pragma once

#include <bit>

#include "support/types.hpp"

namespace podlift::harness {

inline constexpr u64 golden_gamma = 0x9e3779b97f4a7c15;

// SplitMix64's finaliser.
constexpr u64 scramble(u64 value) {
    value = (value ^ value >> 30) * 0xbf58476d1ce4e5b9;
    value = (value ^ value >> 27) * 0x94d049bb133111eb;
    return value ^ value >> 31;
}

// SplitMix64. The standard library's distributions differ between hosts, so these are our own.
class Random {
public:
    explicit Random(u64 seed = 0) : state_(seed) {}

    u64 next() { return scramble(state_ += golden_gamma); }

    // Uniform, from 0 to `highest` inclusive.
    u64 up_to(u64 highest) {
        if (highest == 0) return 0;
        for (const int unused = std::countl_zero(highest);;) {
            if (const u64 value = next() >> unused; value <= highest) return value;
        }
    }

    // Uniform in [0, 1).
    double fraction() { return fraction_of(next()); }
    static double fraction_of(u64 bits) { return static_cast<double>(bits >> 11) * 0x1p-53; }

private:
    u64 state_;
};

} // namespace podlift::harness
