#pragma once

#include <vector>

#include "lifter/image/image.hpp"

namespace podlift::lifter {

// Where the code alone shows that routines begin, ascending.
std::vector<Address> discover_routines(const Image& image);

// Adds `sub_401000` and so on for those that no symbol names.
void add_discovered_routines(const Image& image, std::vector<Symbol>& symbols);

// Takes out the symbols in code that are not exported, and lie where no routine is seen to begin.
std::vector<Symbol> take_labels(const Image& image, std::vector<Symbol>& symbols);

} // namespace podlift::lifter
