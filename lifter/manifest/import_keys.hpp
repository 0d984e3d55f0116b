#pragma once

#include <string>
#include <vector>

#include "lifter/manifest/manifest.hpp"

namespace podlift::lifter {

// A warning, with its line and the nearest name, for each [import.NAME] table that fits no import of the image.
std::vector<std::string> unused_import_tables(const Manifest& manifest, const Image& image);

} // namespace podlift::lifter
