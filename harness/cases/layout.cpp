#include "harness/cases/layout.hpp"

#include <algorithm>
#include <cstring>

#include "support/error.hpp"

namespace podlift::harness {

namespace {

constexpr u32 guard_size = 0x10000;
constexpr u32 thread_local_size = 0x8000;
constexpr u32 stack_canary = 0x5ca1ab00;

} // namespace

Layout::Layout(const lifter::Image& image) {
    const auto in_the_way = [&](const lifter::Segment& segment) {
        return segment.address < window_ + window_size && window_ < segment.end();
    };
    while (std::ranges::any_of(image.segments, in_the_way)) {
        window_ += 0x10000000;
        if (u64{window_} + window_size > lifter::import_area) {
            throw Error("{}: the image leaves no free 1 GiB for the stack and buffers", image.path.string());
        }
    }
}

Layer Layout::thread_memory(u64 stack_junk) const {
    constexpr u32 no_exception_handler = ~0U;
    return {
        {{stack_bottom(), stack_size, true, stack_junk},
         {fs_base, page_size},
         {gs_base - thread_local_size, thread_local_size + page_size}},
        {dword_patch(fs_base, no_exception_handler), dword_patch(fs_base + 4, stack_top()),
         dword_patch(fs_base + 8, stack_bottom()), dword_patch(fs_base + 0x18, fs_base), dword_patch(gs_base, gs_base),
         dword_patch(gs_base + 8, gs_base), dword_patch(gs_base + 0x14, stack_canary)}};
}

Address Layout::place_buffer(u64 size, u32 alignment) {
    const u64 room = (size + alignment + guard_size + slot_size - 1) / slot_size * slot_size;
    if (size > window_size || used_ + room > window_size) {
        throw Error("no room for a buffer of {} bytes: all buffers share 1 GiB, and each takes at least 256 KiB", size);
    }
    used_ += room;
    return (window_ + used_ - guard_size - static_cast<u32>(size)) & ~(alignment - 1);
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
