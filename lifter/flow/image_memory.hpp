#pragma once

#include "lifter/image/image.hpp"

// What an image's headers say about the memory that holds a pointer or a table.
namespace podlift::lifter {

bool is_in_got(const Image& image, Address address);

// Whether the program does not change it: it is read-only data, or only the loader writes it. Code is never so.
bool is_constant_memory(const Image& image, Address address);

// Whether it is among the program's variables, and so neither constant nor code.
bool is_variable_data(const Image& image, Address address);

// Whether it is the linker's `jmp [ebx + slot]`, whose callers hold the GOT in ebx.
bool is_in_plt(const Image& image, Address address);

} // namespace podlift::lifter
