#pragma once

#include "harness/cases/case.hpp"

// The read-only page at return_address. Each oracle needs a part of it, and a guest sees the same bytes on all engines.
namespace podlift::harness {

namespace system_page {
// Where the host CPU arrives, in 64-bit mode, when the guest has returned. It goes on to the address in r15.
inline constexpr Address long_mode_exit = return_address + 0x10;
// Takes Unicorn from ring 0 to user_mode, where the segment registers are those of a 32-bit Linux process.
inline constexpr Address boot = return_address + 0x100, boot_stack = return_address + 0x180;
inline constexpr Address user_mode = return_address + 0x1f0;
inline constexpr Address gdt = return_address + 0x800, ldt = return_address + 0x900;
inline constexpr u16 ring0_code = 0x08, ring0_data = 0x10, long_mode_code = 0x33;
} // namespace system_page

const Bytes& system_page_bytes();

} // namespace podlift::harness
