#include "harness/engines/system_page.hpp"

#include <cstring>
#include <initializer_list>

namespace podlift::harness {
namespace {

using namespace system_page;

// 32-bit, 4 GiB long, and already marked as accessed, since the page cannot be written.
constexpr u64 descriptor(Address base, bool code, u64 ring) {
    const u64 access = 0x93 | ring << 5 | (code ? 8 : 0);
    return 0xffff | u64{base & 0xffffff} << 16 | access << 40 | u64{0xcf} << 48 | u64{base >> 24} << 56;
}

Bytes make_page() {
    Bytes page(page_size, 0xf4); // hlt
    Address next = return_address;
    const auto put = [&](auto... values) {
        ((std::memcpy(&page[next - return_address], &values, sizeof values), next += sizeof values), ...);
    };

    put(u8{0xea}, long_mode_exit, long_mode_code); // jmp far
    next = long_mode_exit;
    put(u8{0x41}, u8{0xff}, u8{0xe7}); // jmp r15

    next = boot;
    put(u8{0xcb}); // retf
    const Address in_ring3 = next;
    const std::pair<Segment, u32> selectors[] = {{Segment::ds, data_selector},
                                                 {Segment::es, data_selector},
                                                 {Segment::fs, fs_selector},
                                                 {Segment::gs, gs_selector}};
    for (const auto& [segment, selector] : selectors) {
        put(u8{0xb8}, selector, u8{0x8e},
            static_cast<u8>(0xc0 | static_cast<int>(segment) << 3)); // mov eax; mov segment, eax
    }
    put(u8{0xe9}, user_mode - (next + 5)); // jmp
    next = boot_stack;
    put(in_ring3, u32{code_selector}, boot_stack, u32{data_selector});

    next = gdt;
    put(u64{0}, descriptor(0, true, 0), descriptor(0, false, 0), u64{0}, descriptor(0, true, 3),
        descriptor(0, false, 3));
    next = ldt;
    put(descriptor(fs_base, false, 3), descriptor(gs_base, false, 3));
    return page;
}

} // namespace

const Bytes& system_page_bytes() {
    static const Bytes page = make_page();
    return page;
}

} // namespace podlift::harness
