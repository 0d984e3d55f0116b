#pragma once

#include <algorithm>
#include <cstring>
#include <utility>
#include <vector>

#include "lifter/flow/patches.hpp"
#include "lifter/image/image.hpp"
#include "lifter/isa/operation.hpp"

namespace podlift::lifter {

// An instruction that writes memory, and has an address in the image for its displacement.
struct DirectStore {
    Operation instruction;
    ByteRange bytes;
    bool is_indexed = false; // a register is added, so `bytes` are those of one element
};

// The addresses that the code sections hold. It reads every byte, since a set-up routine need not be lifted.
class CodeReferences {
public:
    explicit CodeReferences(const Image& image);

    std::vector<Address> places_that_mention(Address address) const;
    std::vector<DirectStore> stores_into(ByteRange range, const Program& known) const;
    // Whether this address in the code is one of several that stand side by side, anywhere in the image.
    bool is_listed_in_table(Address address) const;

private:
    const Image& image_;
    std::vector<std::pair<Address, Address>> places_; // an address and where the code holds it, ascending
    std::vector<Address> listed_;                     // ascending
};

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
