#pragma once

#include <array>
#include <map>
#include <memory>
#include <span>
#include <vector>

#include "harness/cases/case.hpp"

namespace podlift::harness {

// The bytes that were stored, and no others. Each span passed in lies within one page.
class Overlay {
public:
    void store(Address address, std::span<const u8> bytes);

    // Replaces those of `bytes` that were stored.
    void apply(Address address, std::span<u8> bytes) const;

    // Ascending, with neighbours joined.
    std::vector<Patch> patches() const;

    void clear();

private:
    struct Page {
        std::array<u8, page_size> bytes;
        std::array<u64, page_size / 64> stored; // a bit for each byte

        // The first offset from `from` on whose bit has this value, or the page's size.
        u32 find(u32 from, bool value) const;
    };

    std::map<Address, std::unique_ptr<Page>> pages_;
    std::vector<std::unique_ptr<Page>> spare_;
};

} // namespace podlift::harness
