#include "tests/cli/hand_shipped/library.hpp"

#include <algorithm>
#include <sstream>
#include <stdexcept>

#include "support/files.hpp"

namespace podlift::testing {
namespace {

constexpr auto code = R"(extern blend, to_int, get_ticks, stubbed, far_away, wave
global quotient:function, twice:function, thrice:function, plain:function, direct:function, tail:function
global indirect:function, blended:function, rounded:function, timed:function, waved:function
quotient: mov ecx, [eax] | mov eax, [esp + 4] | cdq | idiv ecx | ret 4
twice: mov eax, [eax] | add eax, eax | ret
thrice: call plain | lea eax, [eax + eax * 2] | ret
plain: lea eax, [eax + 1] | ret
direct: call thrice | lea eax, [eax + 0x100] | ret
tail: lea eax, [eax + 2] | jmp thrice
indirect: call ecx | ret
blended: push edx | push eax | call blend | lea eax, [eax + 0x20] | ret
rounded: fild dword [eax] | fadd st0, st0 | call to_int | ret
timed: call get_ticks | mov edx, eax | call stubbed | add eax, edx | ret
waved: call wave | fld1 | fstp dword [esi] | ret
unlisted: call far_away | ret
)";

constexpr auto manifest = R"toml([binary]
cases = 20
search = false
[routine.quotient]
symbol = "quotient"
inputs = "reg.eax = buffer(4); u32[reg.eax] = rand(1, 99); stack(word())"
hand_port = "my ports/quotient.c"
scratch = ["ecx", "edx", "flags"]
[routine.twice]
symbol = "twice"
inputs = "reg.eax = buffer(4)"
hand_port = "my ports/twice.rs"
scratch = ["flags"]
[routine.thrice]
symbol = "thrice"
inputs = ""
hand_port = "my ports/thrice.cpp"
[routine.blended]
symbol = "blended"
inputs = "reg.eax = buffer(4)"
[routine.rounded]
symbol = "rounded"
inputs = "reg.eax = buffer(4); u32[reg.eax] = rand(0, 999)"
[import.stubbed]
returns = 1
[import.to_int]
hand_port = "my ports/to_int.c"
)toml";

} // namespace

std::string documented(const std::string& words) {
    std::istringstream page(read_file(source_dir() / "docs/hand-ports.md"));
    std::string block;
    bool is_in_block = false;
    for (std::string line; std::getline(page, line);) {
        if (!line.starts_with("```")) {
            block += line + "\n";
            continue;
        }
        if (is_in_block && block.find(words) != std::string::npos) return block;
        is_in_block = !is_in_block;
        block.clear();
    }
    throw std::runtime_error("docs/hand-ports.md has no block with " + words);
}

Ran required(Ran ran) {
    if (ran.status != 0) throw std::runtime_error(ran.output);
    return ran;
}

void write_library(const Workspace& here) {
    std::string lines = code;
    std::ranges::replace(lines, '|', '\n');
    here.write("a.asm", lines);
    required(here.run({"nasm", "-f", "elf32", "a.asm"}));
    required(here.run({"ld", "-m", "elf_i386", "-shared", "a.o", "-o", "a.so"}));

    std::string entries = manifest + documented("[import.blend]");
    for (const std::string name : {"plain", "direct", "tail", "indirect", "timed", "waved"})
        entries += "[routine." + name + "]\nsymbol = '" + name + "'\ninputs = ''\n";
    here.write("routines.toml", entries);

    here.write("blend.c", documented("PODLIFT_HAND_PORT(blend"));
    here.write("my ports/quotient.c", documented("PODLIFT_HAND_PORT(quotient"));
    here.write("my ports/twice.rs", documented("podlift_v1_twice"));
    here.write("my ports/factor.hpp", "constexpr unsigned factor = 3;\n");
    here.write("my ports/thrice.cpp", R"(#include "factor.hpp"
#include "runtime/hand_port.h"
PODLIFT_HAND_PORT(thrice, guest) {
    guest->call(guest, "plain");
    guest->eax *= factor;
})");
    here.write("my ports/to_int.c", R"(#include "runtime/hand_port.h"
PODLIFT_HAND_PORT(to_int, guest) { const double value = guest->pop(guest); guest->eax = (uint32_t)value; })");
}

} // namespace podlift::testing
