#pragma once

#include <elf.h>

#include <optional>
#include <string>

#include "lifter/image/builder.hpp"

namespace podlift::lifter {

// What the dynamic linker needs to know about an ELF file that has been mapped.
struct ElfLayout {
    u32 bias = 0; // added to each address in the file
    std::optional<Elf32_Phdr> dynamic;
    u32 tls_size = 0;
};

// Absent unless the entry names a place in the image.
std::optional<Symbol> defined_symbol(const Elf32_Sym& entry, std::string name, const Image& image, u32 bias);

// Reads the exports and applies the relocations, binding the file to its own symbols.
void link_elf(ImageBuilder& builder, const ElfLayout& layout);

// Points the slot of an IFUNC, which holds its resolver's address, at an import of its name.
void bind_ifunc(ImageBuilder& builder, Address slot, u32 bias);

} // namespace podlift::lifter
