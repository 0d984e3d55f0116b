#pragma once

#include <filesystem>
#include <string_view>

namespace podlift::testing {

// Assembles NASM text into a Watcom-shaped PE: `code` at 0x401000, `data` at 0x4ef000, and .bss from 0x4f0000.
// `at_address N` pads the code up to N.
void assemble_pe(const std::filesystem::path& output, std::string_view code, std::string_view data = "");

} // namespace podlift::testing
