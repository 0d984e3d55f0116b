#pragma once

#include <gmock/gmock.h>

#include "tests/support/assemble.hpp"
#include "tests/support/dumps.hpp"
#include "tests/support/podlift.hpp"

namespace podlift::testing {

// A small game, and a process of it that is about to draw a frame of 16 by 4 pixels, a row for each call of `fill`.
// Its heap lies where podlift's stack usually does, and its stack where Linux has one.
class Game : public ::testing::Test {
protected:
    static constexpr std::uint32_t heap = 0x20040000, rows = heap + 0x100, pixels = heap + 0x100000, stack = 0xffd00000;
    static constexpr std::uint32_t world = 0x4f0000, painter = 0x4f0004, patched_step = 0x401110;
    static constexpr auto secret = "my password is swordfish";

    Game() {
        assemble_pe(here / "guest.exe", R"(
frame:  mov esi, [0x4f0000]
        mov ebp, 4
.row:   mov edi, [esi]
        mov ecx, [esi + 4]
        mov eax, [esi + 8]
        call [0x4f0004]
        add esi, 12
        dec ebp
        jnz .row
        ret
at_address 0x401100
fill:   mov [edi], ax
        add edi, 2
        times 8 nop
        add eax, byte 1
        dec ecx
        jg fill
        ret
at_address 0x401200
first_colour:
        mov eax, [0x4f0000]
        mov eax, [eax + 8]
        add eax, [esp + 4]
        ret)");
        here.write("routines.toml", R"toml([binary]
cases = 30
frames = "frame('screen', u32[u32[0x4f0000]], 16, 4, 'rgb565')"
[routine.frame]
address = 0x401000
[routine.fill]
address = 0x401100
[routine.first_colour]
address = 0x401200
inputs = "stack(u32[u32[0x4f0000] + 4] + rand(0, 9) * 0x100)"
)toml");
        process.load(here / "guest.exe");
        process.memory[heap].resize(0x101000);
        process.memory[stack].resize(0x2000);
        process.store_dword(world, rows);
        process.store_dword(painter, 0x401100);
        process.store(patched_step, "\x03");
        for (std::uint32_t row = 0; row < 4; ++row) {
            process.store_dword(rows + 12 * row, pixels + 32 * row);
            process.store_dword(rows + 12 * row + 4, 10 + row);
            process.store_dword(rows + 12 * row + 8, 0x1200 + 0x100 * row);
        }
        for (const std::uint32_t place : {rows + 48, pixels + 128, stack + 0x1f04, world + 8})
            process.store(place, secret);
        process.registers[4] = stack + 0x1f00;
        process.eip = 0x401000;
    }

    // Whether any file under the folder holds a part of the secret, as text or in hex.
    bool leaks(const std::string& folder) const {
        bool has_leaked = false;
        for (const auto& file : std::filesystem::recursive_directory_iterator(here / folder)) {
            const std::string text = file.is_regular_file() ? here.read(file.path()) : "";
            has_leaked |= text.find("my p") != std::string::npos || text.find("6d792070") != std::string::npos;
        }
        return has_leaked;
    }

    Workspace here;
    DumpedProcess process;
};

} // namespace podlift::testing
