#pragma once

#include "harness/cases/case.hpp"

// The memory of selftest's cases. Data lies in the first 64 KiB of fs, where 16-bit addresses reach it too.
namespace podlift::harness::selftest {

// No edge value of a register points here.
inline constexpr Address code_base = 0x12340000;

// Writable, between unmapped pages. A 16-bit index register wraps round to it.
inline constexpr Address lone_page = fs_base;
// Two writable pages, with an unmapped one below and the read-only one above.
inline constexpr Address data_pages = fs_base + 0xe000;
inline constexpr Address read_only_page = data_pages + 2 * page_size;

// Holds the return address, where no form can overwrite it.
inline constexpr Address exit_slot = read_only_page + 0x800;
// Holds the stack pointer of a form that uses one.
inline constexpr Address stack_slot = data_pages + 0xc00;
// The operand of a form whose address has no register.
inline constexpr Address fixed_operand = data_pages + 0x802;

} // namespace podlift::harness::selftest
