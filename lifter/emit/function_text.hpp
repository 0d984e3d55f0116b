#pragma once

#include <functional>
#include <optional>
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

// How a routine starts if a hand port takes its place.
struct HandPortCall {
    std::string symbol;
    u16 pops = 0;
};

// The definition of one function, a statement per instruction. Adds its traps to `traps`.
std::string function_text(const Image& image, const Program& program, const Names& names, const Function& function,
                          const Annotator& annotate, std::vector<Trap>& traps,
                          const std::optional<HandPortCall>& hand_port = std::nullopt);

} // namespace podlift::lifter
