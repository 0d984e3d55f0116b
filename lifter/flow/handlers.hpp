#pragma once

#include "lifter/flow/program.hpp"

namespace podlift::lifter {

// What the code shows of exception handlers. It is a forecast, and `fuzz` learns what it lacks.
struct HandlerUse {
    std::set<Address> handlers;  // the code whose address is taken by a function that writes fs:[0]
    std::set<Address> functions; // those that may run while one is installed
};

HandlerUse find_handler_use(const Image& image, const Program& program);

} // namespace podlift::lifter
