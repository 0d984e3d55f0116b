#pragma once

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

} // namespace podlift::lifter
