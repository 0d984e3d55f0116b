#pragma once

#include <string>
#include <vector>

#include "lifter/image/image.hpp"

namespace podlift::lifter {

struct FirstManifest {
    std::string text;
    std::vector<Symbol> routines; // under the names that they have in it
    std::size_t globals = 0;
    std::size_t labels = 0;
};

// An entry for each symbol in code, in the order of their addresses, and a global for each of the others.
// A symbol that is not exported, and lies where no routine is seen to begin, is a label and gets only a comment.
FirstManifest first_manifest(const Image& image, const LoadOptions& load, std::vector<Symbol> symbols);

// Adds `sub_401000` and so on for the routines that the code shows and no symbol names.
void add_discovered_routines(const Image& image, std::vector<Symbol>& symbols);

} // namespace podlift::lifter
