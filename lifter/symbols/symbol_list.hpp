#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "lifter/image/image.hpp"

namespace podlift::lifter {

struct SymbolList {
    std::vector<Symbol> symbols;
    std::vector<std::string> omissions; // For each cause, a message names the lines that gave no symbol.
};

// Reads a table from Ghidra or IDA, a map of IDA or of the Microsoft, Watcom, GNU or LLVM linker, or lines of an
// address and a name. Throws Error, with the file, if it has no symbol in the image.
SymbolList read_symbol_list(const std::filesystem::path& path, const Image& image);

} // namespace podlift::lifter
