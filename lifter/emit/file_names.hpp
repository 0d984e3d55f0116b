#pragma once

#include <map>
#include <set>
#include <string>

// Names of files that Linux, macOS and Windows can all hold side by side.
namespace podlift::lifter {

// Windows takes such a name for a device, in any case and whatever its extension.
bool is_device_name(const std::string& stem);

// A path within the port for each of these functions to start a file at. None is among `taken`, in any case.
std::map<std::string, std::string> routine_files(const std::set<std::string>& identifiers,
                                                 const std::set<std::string>& taken);

} // namespace podlift::lifter
