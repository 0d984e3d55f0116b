#pragma once

#include <map>

#include "lifter/analysis/comparisons.hpp"
#include "lifter/isa/flag_effect.hpp"

namespace podlift::lifter {

// What a port does about the arithmetic flags at one instruction.
struct FlagUse {
    u32 kept = arithmetic_flags; // Before it the port has these as the original does. Nothing reads the others.
    bool drops_own = false;      // It is written without the flags that it sets.

    // If it is not null, conditions from here on look at this instruction's operands, in the place of `implied`.
    const Site* setter = nullptr;
    u32 implied = 0;
    bool has_plain_condition = false; // Its own is one of those.
};

// Decides which flags a port computes. They all count at a return, and wherever the code that follows is not known.
class FlagPlan {
public:
    using Uses = std::map<Address, FlagUse>;

    explicit FlagPlan(const Program& program);

    const Uses& of(const Function& function) const { return uses_.at(function.entry); }

    // What holds at each instruction, whichever of the functions that share it is running.
    Uses in_any_function() const;

private:
    std::map<Address, Uses> uses_;
};

} // namespace podlift::lifter
