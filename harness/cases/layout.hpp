#pragma once

#include "harness/cases/case.hpp"
#include "lifter/image/image.hpp"

namespace podlift::harness {

// Where cases keep their stack and buffers: a window of 1 GiB, cut into slots so that addresses repeat between cases.
class Layout {
public:
    static constexpr u32 window_size = 0x40000000, slot_size = 0x40000;
    static constexpr u32 argument_room = 0x2000;

    Layout() = default;
    // Moves the window if the image or the `taken` memory is in its way. If those leave no 1 GiB, it is smaller.
    explicit Layout(const lifter::Image& image, std::span<const ByteRange> taken = {});

    ByteRange window() const { return ByteRange::at(window_, size_); }

    // A large stack reaches below the window, so that no other address depends on its size.
    Address stack_bottom() const { return stack_top() - stack_size_; }
    Address stack_top() const { return window_ + slot_size + lifter::least_stack_size; }
    ByteRange stack() const { return {stack_bottom(), stack_top()}; }
    Address entry_esp() const { return stack_top() - argument_room - 4; }

    bool is_among_buffers(Address address) const { return address >= stack_top() && address < window_ + used_; }

    // The stack and the thread blocks.
    Layer thread_memory(u64 stack_junk) const;
    static Layer thread_memory_with(const Region& stack);

    // The address of the next buffer, which ends as near to the end of a page as its alignment allows.
    // Throws Error when the window is full.
    Address place_buffer(u64 size, u32 alignment);
    // No later buffer will lie in this range. Throws Error if the stack or an earlier one does.
    void keep_out_of(ByteRange range);
    bool is_kept_out_of(Address address) const;

private:
    Address window_ = 0x20000000;
    u32 size_ = window_size;
    u32 used_ = lifter::least_stack_size + 2 * slot_size;
    u32 stack_size_ = lifter::least_stack_size;
    std::optional<Patch> thread_storage_;
    std::vector<ByteRange> kept_out_of_;
};

// The whole pages that hold these bytes.
Region pages_around(Address address, u32 size);

Patch dword_patch(Address address, u32 value);

} // namespace podlift::harness
