#pragma once

#include <filesystem>
#include <string>

#include "lifter/emit/port_sources.hpp"

namespace podlift::lifter {

// Adds runtime/ and x87/ to a port that has its port.cpp.
//
// Every port has a copy, and the ports of one program share whichever the compiler and the linker find first. So the
// headers get include guards, which `#pragma once` is not for copies, and two copies that differ refuse to link.
void add_runtime(Sources& sources, const std::string& port);

// Whether the port in this folder has each file of this podlift's runtime, unchanged.
bool has_current_runtime(const std::filesystem::path& folder);

} // namespace podlift::lifter
