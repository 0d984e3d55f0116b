#include "harness/inputs/draft/overlay.hpp"

#include <algorithm>
#include <bit>

#include "support/error.hpp"

namespace podlift::harness {

namespace {

constexpr std::size_t max_pages = 0x10000;

} // namespace

u32 Overlay::Page::find(u32 from, bool value) const {
    for (; from < page_size; from = (from | 63) + 1) {
        const u64 bits = (value ? stored[from / 64] : ~stored[from / 64]) >> from % 64;
        if (bits != 0) return from + std::countr_zero(bits);
    }
    return page_size;
}

void Overlay::store(Address address, std::span<const u8> bytes) {
    u32 offset = address % page_size;
    auto found = pages_.find(address - offset);
    if (found == pages_.end()) {
        if (pages_.size() == max_pages) throw Error("the stores touch over {} MiB", max_pages * page_size >> 20);
        if (spare_.empty()) spare_.push_back(std::make_unique<Page>());
        found = pages_.emplace(address - offset, std::move(spare_.back())).first;
        spare_.pop_back();
        found->second->stored = {};
    }
    Page& page = *found->second;
    std::ranges::copy(bytes, &page.bytes[offset]);
    for (const u32 end = offset + bytes.size(); offset < end; offset = (offset | 63) + 1) {
        page.stored[offset / 64] |= ~u64{0} >> (64 - std::min(end - offset, 64U)) << offset % 64;
    }
}

void Overlay::apply(Address address, std::span<u8> bytes) const {
    u32 offset = address % page_size;
    const auto found = pages_.find(address - offset);
    if (found == pages_.end()) return;
    const Page& page = *found->second;
    for (u8& byte : bytes) {
        if ((page.stored[offset / 64] >> offset % 64 & 1) != 0) byte = page.bytes[offset];
        ++offset;
    }
}

std::vector<Patch> Overlay::patches() const {
    std::vector<Patch> patches;
    for (const auto& [address, page] : pages_) {
        for (u32 begin = page->find(0, true); begin < page_size;) {
            const u32 end = page->find(begin, false);
            if (patches.empty() || patches.back().address + patches.back().bytes.size() != address + begin) {
                patches.push_back({address + begin});
            }
            Bytes& bytes = patches.back().bytes;
            bytes.insert(bytes.end(), page->bytes.begin() + begin, page->bytes.begin() + end);
            begin = page->find(end, true);
        }
    }
    return patches;
}

void Overlay::clear() {
    for (auto& [address, page] : pages_) spare_.push_back(std::move(page));
    pages_.clear();
}

} // namespace podlift::harness
