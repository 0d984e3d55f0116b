#pragma once

#include "lifter/emit/port_sources.hpp"
#include "lifter/manifest/manifest.hpp"

namespace podlift::lifter {

// Adds the ways into a port from C++, C and Rust. `port` is the name of its namespace and library.
void add_entry_points(Sources& sources, const Manifest& manifest, const Image& image, const Program& program,
                      const std::string& port);

} // namespace podlift::lifter
