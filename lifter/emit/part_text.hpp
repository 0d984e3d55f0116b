#pragma once

#include <functional>

#include "lifter/analysis/flag_plan.hpp"
#include "lifter/analysis/vicinities.hpp"
#include "lifter/emit/names.hpp"
#include "lifter/emit/parts.hpp"

namespace podlift::lifter {

// A place where the port stops although the original might go on.
struct Trap {
    Address address = 0;
    std::string what;
};

// What is known of a function as a whole when its statements are written.
struct FunctionFacts {
    const Image& image;
    const Program& program;
    const Names& names;
    const Function& function;
    const FlagPlan::Uses& flags;
    std::function<std::string(Address)> note; // It gives more to say in an instruction's comment.
    std::multimap<Address, Vicinity> vicinities;
};

// The statements of a part, one for each instruction. Adds its traps to `traps`.
std::string part_text(const FunctionFacts& facts, const Part& part, std::vector<Trap>& traps);

} // namespace podlift::lifter
