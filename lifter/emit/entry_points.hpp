#pragma once

#include <string>

#include "lifter/emit/port_sources.hpp"
#include "lifter/manifest/manifest.hpp"

namespace podlift::lifter {

// Adds the ways into a port from C++, C and Rust. `port` is the name of its namespace and library.
// The hand ports must be among the sources already.
void add_entry_points(Sources& sources, const Manifest& manifest, const Names& names, const std::string& port);

} // namespace podlift::lifter
