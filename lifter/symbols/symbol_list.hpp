#pragma once

#include <filesystem>
#include <vector>

#include "lifter/image/image.hpp"

namespace podlift::lifter {

// Reads Ghidra's CSV export, a map of the Microsoft, Watcom or GNU linker, or lines of "address name" as nm prints
// them. Symbols outside the image are left out. Throws Error, with the file, if that leaves none.
std::vector<Symbol> read_symbol_list(const std::filesystem::path& path, const Image& image);

} // namespace podlift::lifter
