#pragma once

#include <functional>
#include <string>

#include "lifter/emit/names.hpp"
#include "lifter/flow/program.hpp"

namespace podlift::lifter {

// A place where the port stops although the original might go on.
struct Trap {
    Address address = 0;
    std::string what;
};

// More to say in an instruction's comment.
using Annotator = std::function<std::string(const Function&, Address)>;

// The definition of one function, a statement per instruction. Adds its traps to `traps`.
std::string function_text(const Image& image, const Program& program, const Names& names, const Function& function,
                          const Annotator& annotate, std::vector<Trap>& traps);

} // namespace podlift::lifter
