#pragma once

#include <filesystem>
#include <set>
#include <string>

// The symbols of what the host's compiler makes.
namespace podlift::harness {

struct Symbols {
    std::set<std::string> undefined;
    std::set<std::string> defined; // global ones, without inline functions and templates, which many files may define
};

// Reads an object or a shared library. An object that is no ELF64 file, as with clang's -flto, has no symbols.
Symbols read_symbols(const std::filesystem::path& file);

// The symbol's address, or null. The library stays loaded, so call it inside a worker. Throws Error if it does not
// load.
void* load_symbol(const std::filesystem::path& library, const std::string& name);

} // namespace podlift::harness
