#include "harness/inputs/draft/draft_memory.hpp"

#include <algorithm>

#include "support/error.hpp"

namespace podlift::harness {

namespace {

template <class Byte, class Visit>
void for_each_page(Address address, std::span<Byte> bytes, Visit visit) {
    while (!bytes.empty()) {
        const std::size_t count = std::min<std::size_t>(bytes.size(), page_size - address % page_size);
        visit(address, bytes.first(count));
        address += count;
        bytes = bytes.subspan(count);
    }
}

} // namespace

DraftMemory::DraftMemory(const lifter::Image& image, u64 stack_junk, bool lenient)
    : image_(image), lenient_(lenient), layout_(image) {
    const Layer thread = layout_.thread_memory(stack_junk);
    setup_.regions = thread.regions;
    for (const Patch& patch : thread.patches) store(patch.address, patch.bytes);
}

const Region* DraftMemory::Level::region_at(Address address) const {
    const auto after = std::ranges::upper_bound(regions, address, {}, &Region::address);
    return after != regions.begin() && address - after[-1].address < after[-1].size ? &after[-1] : nullptr;
}

const Region* DraftMemory::region_at(Address address) const {
    const Region* region = case_.region_at(address);
    return region != nullptr ? region : setup_.region_at(address);
}

Address DraftMemory::add_buffer(u64 size, u32 alignment, u64 junk) {
    const Address address = layout_.place_buffer(size, alignment);
    if (size == 0) return address;
    Region region = pages_around(address, static_cast<u32>(size));
    region.junk = junk;
    auto& regions = current().regions;
    regions.insert(std::ranges::upper_bound(regions, region.address, {}, &Region::address), region);
    return address;
}

void DraftMemory::make_read_only(Address inside_buffer) {
    if (!layout_.is_among_buffers(inside_buffer)) {
        if (lenient_) return;
        throw Error("{:#x} is not in a buffer", inside_buffer);
    }
    Level& level = current();
    if (const Region* region = level.region_at(inside_buffer)) {
        level.regions[region - level.regions.data()].writable = false;
    } else if (const Region* shared = setup_.region_at(inside_buffer); shared != nullptr && shared->writable) {
        throw Error("the buffer at {:#x} was made in `setup`, and can be made read-only only there", inside_buffer);
    }
}

bool DraftMemory::is_mapped(Address address, const char* access) const {
    if (region_at(address) != nullptr || !image_.bytes_at(address).empty() || image_.heap.contains(address))
        return true;
    if (lenient_) return false;
    throw Error("{} unmapped memory at {:#x}", access, address);
}

void DraftMemory::load(Address address, std::span<u8> bytes) const {
    for_each_page(address, bytes, [&](Address at, std::span<u8> part) {
        if (const Region* region = region_at(at)) {
            fill_junk(region->junk, at, part);
        } else if (!image_.heap.contains(at) && is_mapped(at, "load from")) {
            std::ranges::copy(image_.bytes_at(at).first(part.size()), part.begin());
        } else {
            std::ranges::fill(part, 0);
        }
        for (const Overlay* overlay : {&setup_.stores, &earlier_calls_, &case_.stores}) overlay->apply(at, part);
    });
}

void DraftMemory::store(Address address, std::span<const u8> bytes) {
    for_each_page(address, bytes, [&](Address at, std::span<const u8> part) {
        if (is_mapped(at, "store to")) current().stores.store(at, part);
    });
}

void DraftMemory::finish_setup() {
    shared_ = std::make_shared<const Layer>(Layer{setup_.regions, setup_.stores.patches()});
    layout_after_setup_ = layout_;
}

void DraftMemory::start_case() {
    layout_ = layout_after_setup_;
    case_.regions.clear();
    case_.stores.clear();
    earlier_calls_.clear();
}

void DraftMemory::start_next_call() {
    for (const Patch& patch : patches()) {
        for_each_page(patch.address, std::span(patch.bytes),
                      [&](Address at, std::span<const u8> part) { earlier_calls_.store(at, part); });
    }
    case_.stores.clear();
}

void DraftMemory::describe(Case& start) const {
    start.setup = in_setup() ? std::make_shared<const Layer>(Layer{setup_.regions, setup_.stores.patches()}) : shared_;
    start.memory = {case_.regions, patches()};
}

} // namespace podlift::harness
