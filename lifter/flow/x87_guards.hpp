#pragma once

#include "lifter/flow/program.hpp"

namespace podlift::lifter {

inline constexpr int x87_registers = 8;

// A compiler's time grows with the square of a function's length, so longer x87 code is written in parts.
inline constexpr std::size_t longest_x87_function = 1000;

// What the instruction alone does to the x87 stack. Nothing if that is not fixed.
std::optional<X87Depth> x87_effect_of(const Operation& instruction);

// Where the depth of the stack differs by path, some path through the branches would use an empty register or push onto
// a full stack, though no real run need take it. The fast model is tested at those places, and leaves if it must.
struct X87Guards {
    X87Depth depth;                    // It has no growth.
    std::map<Address, X87Depth> needs; // of the instructions from there to the next jump or call
};

// Nothing if the function is too long or would need too many, or if it runs code whose effect is not known.
std::optional<X87Guards> x87_guards(const Program& program, const Function& function);

} // namespace podlift::lifter
