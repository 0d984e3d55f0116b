#pragma once

#include "runtime/cpu.hpp"

// A recording is a run of calls: each is a header, the pages to load, and the pages to expect.
namespace podlift::testing {

struct CallHeader {
    char routine[64] = {};
    Cpu before, after;
    u32 undefined_flags = 0;
    bool keeps_popped_registers = false;
    u32 pages_before = 0, pages_after = 0;
};

struct Page {
    Address address = 0;
    u8 bytes[page_size] = {};
};

} // namespace podlift::testing
