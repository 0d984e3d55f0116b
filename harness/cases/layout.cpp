#include "harness/cases/layout.hpp"

#include <algorithm>
#include <cstring>

#include "runtime/thread_cells.hpp"
#include "support/error.hpp"

namespace podlift::harness {

namespace {

static_assert(ByteRange::at(fs_base, page_size).contains(lifter::watcom_thread_data));

constexpr u32 guard_size = 0x10000;
constexpr u32 thread_local_size = 0x8000;
constexpr u32 stack_canary = 0x5ca1ab00;

} // namespace

Layout::Layout(const lifter::Image& image, std::span<const ByteRange> taken) : stack_size_(image.thread.stack_size) {
    if (const lifter::Thread& thread = image.thread; thread.data_size != 0)
        thread_storage_ = {thread.data, image.read(thread.data_source, thread.data_size).value()};
    constexpr u32 step = 0x10000000, least_size = 64 << 20;
    std::vector<ByteRange> obstacles(taken.begin(), taken.end());
    for (const lifter::Segment& segment : image.segments) obstacles.push_back({segment.address, segment.end()});
    if (image.heap.size != 0) obstacles.push_back(ByteRange::at(image.heap.address, image.heap.size));
    // What lies below the window is in the way of a large stack.
    const u32 below = stack_size_ - lifter::least_stack_size;
    for (ByteRange& obstacle : obstacles) obstacle.end = std::min<u64>(u64{obstacle.end} + below, ~Address{0});
    for (; u64{window_} + window_size <= lifter::import_area; window_ += step) {
        if (std::ranges::none_of(obstacles, [&](ByteRange each) { return each.overlaps(window()); })) return;
    }

    obstacles.push_back({lifter::import_area, ~Address{0}});
    std::ranges::sort(obstacles, {}, &ByteRange::begin);
    size_ = 0;
    u64 free_from = slot_size + (u64{below} + slot_size - 1) / slot_size * slot_size;
    for (const ByteRange obstacle : obstacles) {
        const u64 room = obstacle.begin > free_from ? (obstacle.begin - free_from) / slot_size * slot_size : 0;
        if (std::min<u64>(room, window_size) > size_) {
            window_ = free_from;
            size_ = std::min<u64>(room, window_size);
        }
        free_from = std::max(free_from, (u64{obstacle.end} + slot_size - 1) / slot_size * slot_size);
    }
    if (size_ < least_size)
        throw Error("{}: its memory leaves no free {} MiB for a stack and buffers", image.path.string(),
                    least_size >> 20);
}

Layer Layout::thread_memory(u64 stack_junk) const {
    Layer layer = thread_memory_with({stack_bottom(), stack_size_, true, stack_junk});
    if (thread_storage_) layer.patches.push_back(*thread_storage_);
    return layer;
}

Layer Layout::thread_memory_with(const Region& stack) {
    return {
        {stack, {fs_base, page_size}, {gs_base - thread_local_size, thread_local_size + page_size}},
        {dword_patch(thread_cell::handler_chain, thread_cell::no_handler), dword_patch(fs_base + 4, stack.range().end),
         dword_patch(fs_base + 8, stack.address), dword_patch(fs_base + 0x18, fs_base), dword_patch(gs_base, gs_base),
         dword_patch(gs_base + 8, gs_base), dword_patch(gs_base + 0x14, stack_canary)}};
}

Address Layout::place_buffer(u64 size, u32 alignment) {
    const u64 room = (size + alignment + guard_size + slot_size - 1) / slot_size * slot_size;
    const auto is_in_the_way = [&](ByteRange range) { return range.overlaps(ByteRange::at(window_ + used_, room)); };
    while (used_ + room <= size_ && std::ranges::any_of(kept_out_of_, is_in_the_way)) used_ += slot_size;
    if (size > size_ || used_ + room > size_) {
        throw Error("no room for a buffer of {} bytes: all buffers share {} MiB, and each takes at least 256 KiB", size,
                    size_ >> 20);
    }
    used_ += room;
    return (window_ + used_ - guard_size - static_cast<u32>(size)) & ~(alignment - 1);
}

void Layout::keep_out_of(ByteRange range) {
    for (Address page = range.begin; page != range.end; page += page_size) {
        if ((ByteRange::at(window_, used_).contains(page) || stack().contains(page)) && !is_kept_out_of(page))
            throw Error("{:#x} lies among the stack and the buffers, from {:#x} to {:#x}", page,
                        std::min(window_, stack_bottom()), window_ + used_);
    }
    kept_out_of_.push_back(range);
}

bool Layout::is_kept_out_of(Address address) const {
    return std::ranges::any_of(kept_out_of_, [&](ByteRange range) { return range.contains(address); });
}

Region pages_around(Address address, u32 size) {
    const Address first = address & ~(page_size - 1);
    return {first, (address - first + size + page_size - 1) & ~(page_size - 1)};
}

Patch dword_patch(Address address, u32 value) {
    Patch patch{address, Bytes(4)};
    std::memcpy(patch.bytes.data(), &value, 4);
    return patch;
}

} // namespace podlift::harness
