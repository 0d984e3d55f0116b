#pragma once

#include "lifter/support/types.hpp"

namespace podlift::harness {

inline constexpr u64 golden_gamma = 0x9e3779b97f4a7c15;

// SplitMix64's finaliser.
constexpr u64 scramble(u64 value) {
    value = (value ^ value >> 30) * 0xbf58476d1ce4e5b9;
    value = (value ^ value >> 27) * 0x94d049bb133111eb;
    return value ^ value >> 31;
}

} // namespace podlift::harness
