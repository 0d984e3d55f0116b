#include "harness/inputs/draft/draft_memory.hpp"

#include <algorithm>

#include "harness/snapshot/snapshot.hpp"
#include "support/error.hpp"

namespace podlift::harness {

DraftMemory::DraftMemory(const lifter::Image& image, u64 stack_junk, const GeneratorOptions& options)
    : image_(image),
      options_(options),
      layout_(options.snapshot == nullptr ? Layout(image) : Layout(image, options.snapshot->ranges())) {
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
    add_region(region);
    return address;
}

void DraftMemory::add_region(const Region& region) {
    auto& regions = current().regions;
    regions.insert(std::ranges::upper_bound(regions, region.address, {}, &Region::address), region);
}

void DraftMemory::map(Address address, u32 size, u64 junk) {
    constexpr Address lowest = 0x10000;
    if (address < lowest || u64{address} + size > lifter::import_area)
        throw Error("map() takes addresses from {:#x} up to {:#x}", lowest, lifter::import_area);
    const ByteRange pages = pages_around(address, size).range();
    layout_.keep_out_of(pages);
    for (Address first = pages.begin; first != pages.end && size != 0;) {
        Address end = first;
        while (end != pages.end && has_page(end) == has_page(first)) end += page_size;
        if (!has_page(first)) add_region({first, end - first, true, junk});
        first = end;
    }
}

void DraftMemory::make_read_only(Address inside_buffer) {
    if (!layout_.is_among_buffers(inside_buffer) && !layout_.is_kept_out_of(inside_buffer)) {
        if (options_.dry_run) return;
        throw Error("{:#x} is not in a buffer", inside_buffer);
    }
    Level& level = current();
    if (const Region* region = level.region_at(inside_buffer)) {
        level.regions[region - level.regions.data()].writable = false;
    } else if (const Region* shared = setup_.region_at(inside_buffer); shared != nullptr && shared->writable) {
        throw Error("the buffer at {:#x} was made in `setup`, and can be made read-only only there", inside_buffer);
    }
}

bool DraftMemory::has_page(Address address) const {
    return region_at(address) != nullptr || !image_.bytes_at(address).empty() || image_.heap.contains(address) ||
           (options_.snapshot != nullptr && options_.snapshot->is_in_ranges(address));
}

bool DraftMemory::is_mapped(Address address, const char* access) const {
    if (has_page(address)) return true;
    if (options_.dry_run) return false;
    throw Error("{} unmapped memory at {:#x}", access, address);
}

void DraftMemory::load(Address address, std::span<u8> bytes) const {
    for_each_piece(address, bytes, [&](Address at, std::span<u8> part) {
        if (const Region* region = region_at(at)) {
            fill_junk(region->junk, at, part);
        } else if (options_.snapshot == nullptr || !options_.snapshot->read(at, part)) {
            std::ranges::fill(part, 0);
            if (is_mapped(at, "load from") && !image_.heap.contains(at))
                std::ranges::copy(image_.bytes_at(at).first(part.size()), part.begin());
        }
        for (const Overlay* overlay : {&setup_.stores, &earlier_calls_, &case_.stores}) overlay->apply(at, part);
        if (options_.on_zero_read && !image_.bytes_at(at).empty() && std::ranges::none_of(part, std::identity()))
            options_.on_zero_read(at);
    });
}

void DraftMemory::store(Address address, std::span<const u8> bytes) {
    for_each_piece(address, bytes, [&](Address at, std::span<const u8> part) {
        if (is_mapped(at, "store to")) current().stores.store(at, part);
    });
}

Layer DraftMemory::setup_layer() const {
    return {setup_.regions, setup_.stores.patches(), options_.snapshot != nullptr};
}

void DraftMemory::finish_setup() {
    shared_ = std::make_shared<const Layer>(setup_layer());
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
        for_each_piece(patch.address, std::span(patch.bytes),
                       [&](Address at, std::span<const u8> part) { earlier_calls_.store(at, part); });
    }
    case_.stores.clear();
}

void DraftMemory::describe(Case& start) const {
    start.setup = in_setup() ? std::make_shared<const Layer>(setup_layer()) : shared_;
    start.memory = {case_.regions, patches()};
}

} // namespace podlift::harness
