#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "lifter/image/image.hpp"

// podlift's own x86 bodies for the plain parts of the C library. Their source is in c_library/.
namespace podlift::lifter {

// A place in the library. Its address is the same in every image.
struct LibraryName {
    enum class Kind : char {
        function = 'F',
        allocator = 'A', // a function that needs the heap
        variable = 'V',
        internal = 'P', // no import stands for it
    };
    std::string name;
    Address address = 0;
    Kind kind = Kind::function;
};

// Where several share an address, the usual one comes first.
const std::vector<LibraryName>& c_library_names();

// What stands for the import of this name; null if nothing does.
const LibraryName* find_in_c_library(std::string_view import);

// Whether a DLL of this name is a C runtime. Another DLL's `floor` or `index` may mean anything.
bool is_c_runtime(std::string_view file);

bool is_c_library_code(Address address);

// Whether the address is in the library's code or data, or in the image's heap.
bool belongs_to_c_library(const Image& image, Address address);

// Such as "0x401000", or "0xfd1f0020 in podlift's memcpy".
std::string code_address_text(Address address);

// Adds the library's segments to an image whose own are complete, and a heap of up to `heap_size` bytes.
void add_c_library(Image& image, u32 heap_size);

// NASM's output, which the build embeds.
std::span<const u8> assembled_c_library();

} // namespace podlift::lifter
