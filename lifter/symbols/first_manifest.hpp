#pragma once

#include <string>
#include <vector>

#include "lifter/image/image.hpp"

namespace podlift::lifter {

struct FirstManifest {
    std::string text;
    std::vector<Symbol> routines; // under the names that they have in it
    std::size_t globals = 0;
};

// An entry for each symbol in code, in the order of their addresses, and a global for each of the others.
// Labels get only a comment.
FirstManifest first_manifest(const Image& image, const LoadOptions& load, std::vector<Symbol> symbols,
                             const std::vector<Symbol>& labels = {});

} // namespace podlift::lifter
