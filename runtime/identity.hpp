#pragma once

#include "runtime/types.hpp"

namespace podlift {

struct CpuidAnswer {
    u32 eax, ebx, ecx, edx;
};

// What cpuid says on every engine: a GenuineIntel of family 6 with FPU, TSC, CX8, CMOV and MMX.
constexpr CpuidAnswer cpuid_answer(u32 leaf) {
    if (leaf == 0) return {1, 0x756e6547, 0x6c65746e, 0x49656e69};
    if (leaf == 1) return {0x633, 0, 0, 0x808111};
    return {0, 0, 0, 0};
}

// What rdtsc says on every engine.
inline constexpr u64 timestamp = 0x1'2345'6789;

} // namespace podlift
