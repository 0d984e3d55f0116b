#pragma once

#include <optional>
#include <string>

#include "lifter/support/types.hpp"

namespace podlift::lifter {

// Something that a port or a verdict rests on, and that nothing has checked. docs/verdicts.md lists the kinds.
struct Assumption {
    std::string kind;
    std::string text; // it completes "it rests on ..."
    std::optional<Address> address;
    std::string name;
};

} // namespace podlift::lifter
