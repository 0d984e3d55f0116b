#pragma once

#include <map>

#include "harness/snapshot/dump.hpp"
#include "lifter/image/image.hpp"

namespace podlift::harness {

// Throws Error, with the cause, unless the dump is of a process that ran this binary at these addresses, and holds
// its variables. `changed_pages` are the image's pages in which the dump differs from the file.
void check_same_program(const Dump& dump, const lifter::Image& image, const std::map<Address, Bytes>& changed_pages);

} // namespace podlift::harness
