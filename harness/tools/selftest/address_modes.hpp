#pragma once

#include "lifter/isa/encoder.hpp"

namespace podlift::harness::selftest {

namespace reg = lifter::reg;
using lifter::AddressMode;
using lifter::Prefix;

// Each has a register by which a case can aim it anywhere.
inline constexpr AddressMode flat_modes[] = {
    {reg::esi},
    {reg::edi, {}, 0, 0x7f},
    {reg::ebp, {}, 0, -0x80},
    {reg::ebx, {}, 0, 0x7654321},
    {reg::esi, {}, 0, INT32_MIN},
    {reg::esi, reg::edi, 1},
    {reg::edi, reg::eax, 2, -3},
    {reg::ebp, reg::ecx, 4, -0x12345},
    {reg::ebx, reg::edx, 8, 0x1000},
    {{}, reg::ebp, 4, 0x401001},
    {reg::edi, reg::edi, 2, 5},
};

inline constexpr AddressMode stack_modes[] = {
    {reg::esp},
    {reg::esp, {}, 0, -6},
};

// Without fs, 16-bit addresses would reach only the first 64 KiB, where nothing is mapped.
inline constexpr AddressMode short_modes[] = {
    {reg::bx, reg::si, 1, 0, Prefix::fs},      {reg::bx, reg::di, 1, -2, Prefix::fs},
    {reg::bp, reg::si, 1, 0x7ff0, Prefix::fs}, {reg::bp, reg::di, 1, -0x4321, Prefix::fs},
    {reg::si, {}, 0, 0, Prefix::fs},           {reg::di, {}, 0, 0x7f, Prefix::fs},
    {reg::bp, {}, 0, 0, Prefix::fs},           {reg::bx, {}, 0, 0x1234, Prefix::fs},
};

inline constexpr Prefix segment_overrides[] = {Prefix::es, Prefix::cs, Prefix::ss, Prefix::ds, Prefix::fs, Prefix::gs};

} // namespace podlift::harness::selftest
