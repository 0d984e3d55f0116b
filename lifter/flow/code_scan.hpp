#pragma once

#include <algorithm>
#include <cstring>

#include "lifter/image/image.hpp"

namespace podlift::lifter {

// Visits the address and value of every dword, aligned or not, that could be an operand in the code sections.
template <class Visit>
void for_each_dword_of_code(const Image& image, const Visit& visit) {
    for (const Section& section : image.sections) {
        if (!section.code) continue;
        auto code = image.bytes_at(section.address);
        code = code.first(std::min<std::size_t>(code.size(), section.size));
        for (u32 offset = 1; offset + 4 <= code.size(); ++offset) {
            u32 value = 0;
            std::memcpy(&value, &code[offset], 4);
            visit(section.address + offset, value);
        }
    }
}

} // namespace podlift::lifter
