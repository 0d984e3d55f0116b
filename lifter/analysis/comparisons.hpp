#pragma once

#include <optional>

#include "lifter/analysis/blocks.hpp"

namespace podlift::lifter {

// How the flags that an instruction has set can be told afterwards from its operands, if those are left alone.
enum class Comparison {
    difference,     // cmp a, b
    common_bits,    // test a, b
    logical_result, // It is the first operand, and CF and OF are clear: and, or, xor, and `test a, a`.
    result,         // It is the first operand, which tells only ZF and SF.
};

std::optional<Comparison> comparison_of(const Site& setter);

// A condition that can be written without flags, as `eax < ebx` is after `cmp eax, ebx`.
struct PlainCondition {
    const Site* setter = nullptr;
    std::vector<Address> between; // the instructions that run after the setter and before the one with the condition
};

// `blocks` are those of single_instructions.
std::optional<PlainCondition> plain_condition(const Blocks& blocks, const Site& reader);

} // namespace podlift::lifter
