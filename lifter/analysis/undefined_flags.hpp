#pragma once

#include "lifter/analysis/blocks.hpp"

namespace podlift::lifter {

// False only if no run of the blocks can read an undefined flag or give an undefined result.
bool may_use_undefined(const Blocks& blocks);

} // namespace podlift::lifter
