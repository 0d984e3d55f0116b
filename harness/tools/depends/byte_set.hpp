#pragma once

#include <bitset>
#include <map>

#include "harness/cases/case.hpp"

namespace podlift::harness {

// A set of addresses that come in runs.
class ByteSet {
public:
    using Pages = std::map<Address, std::bitset<page_size>>;

    void insert(Address address, u32 size = 1) {
        std::bitset<page_size>* page = nullptr;
        for (; size > 0; --size, ++address) {
            if (page == nullptr || address % page_size == 0) page = &pages_[address & ~(page_size - 1)];
            page->set(address % page_size);
        }
    }

    void insert(const std::vector<Patch>& patches) {
        for (const Patch& patch : patches) insert(patch.address, static_cast<u32>(patch.bytes.size()));
    }

    bool contains(Address address) const {
        const auto page = pages_.find(address & ~(page_size - 1));
        return page != pages_.end() && page->second[address % page_size];
    }

    const Pages& pages() const { return pages_; }

private:
    Pages pages_;
};

} // namespace podlift::harness
