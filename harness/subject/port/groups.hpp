#pragma once

#include "lifter/emit/port_sources.hpp"

namespace podlift::harness {

// A small file takes longer to read its headers than to compile, so neighbours are compiled as one.
// The groups depend on names and sizes alone, so that a change to one file leaves most of the others in the cache.
std::vector<std::vector<std::string>> groups_of_routine_files(const lifter::Sources& sources);

} // namespace podlift::harness
