#pragma once

#include <vector>

#include "lifter/image/image.hpp"

namespace podlift::lifter {

// Where the code alone shows that routines begin, ascending.
std::vector<Address> discover_routines(const Image& image);

} // namespace podlift::lifter
