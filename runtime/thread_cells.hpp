#pragma once

#include "runtime/cpu.hpp"

// The dwords of the thread's block at fs: that podlift itself uses. They are the same on every engine.
namespace podlift::thread_cell {

// The innermost exception handler's record, as on Windows.
inline constexpr Address handler_chain = fs_base;
inline constexpr u32 no_handler = ~0U;

// A divide error is handed to the exception dispatcher in these two.
inline constexpr Address exception_code = fs_base + 0x800, exception_address = fs_base + 0x804;

// What a made-up callback returns.
inline constexpr Address callback_result = fs_base + 0x810;

// `in` and `out` call their imports on this stack, since the guest may be using esp for a number.
inline constexpr Address port_stack = fs_base + 0xdfc;

} // namespace podlift::thread_cell
