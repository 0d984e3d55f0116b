#pragma once

#include "lifter/isa/operation.hpp"

namespace podlift::lifter {

inline constexpr u32 arithmetic_flags = 0x8d5; // CF, PF, AF, ZF, SF and OF

// Masks of EFLAGS: the six arithmetic flags and DF.
struct FlagEffect {
    u32 reads = 0;
    u32 defines = 0;
    u32 undefines = 0;
};

// Where the count of a shift, a rotate or a repeated comparison comes from. A count of 0 changes no flag.
enum class CountSource { none, one, immediate, cl, ecx, cx };

CountSource count_source(const Operation& instruction);

// `count` is the value that count_source names, unmasked; it is ignored if there is none.
FlagEffect flag_effect(const Operation& instruction, u32 count = 1);

// Whether what it leaves in its first operand is undefined, as after `bswap ax`. `count` is as above.
bool has_undefined_result(const Operation& instruction, u32 count);

} // namespace podlift::lifter
