#pragma once

#include <string>
#include <vector>

#include "tests/support/podlift.hpp"

namespace podlift::testing {

struct GuestRoutine {
    std::string name;
    std::string code;        // NASM, where `|` also ends a line and local labels are its own
    std::string inputs = {}; // Lua
    std::string keys = {};   // more lines of its entry
};

// Routine n is at 0x401000 + 0x100 * n.
inline constexpr unsigned guest_spacing = 0x100;

// Writes guest.exe, and routines.toml with `more` at its end.
void write_guest(const Workspace& here, const std::vector<GuestRoutine>& routines, const std::string& more = "");

} // namespace podlift::testing
