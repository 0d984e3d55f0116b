#include "tests/x87/situation.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace podlift::x87::test {

std::string describe(const Situation& situation) {
    const auto& [fpu, flags, memory] = situation;
    std::string text = fmt::format("cw {:04x} sw {:04x} cpazso {:d}{:d}{:d}{:d}{:d}{:d} memory {:02x}\n   ",
                                   fpu.control, fpu.status, flags.cf, flags.pf, flags.af, flags.zf, flags.sf, flags.of,
                                   fmt::join(memory.rend() - 28, memory.rend(), ""));
    for (unsigned i = 0; i < 8; ++i) {
        text += fmt::format(" {}{:04x}:{:016x}", fpu.is_empty(i) ? "empty " : "", fpu.st(i).sign_exponent,
                            fpu.st(i).significand);
    }
    return text + "\n";
}

} // namespace podlift::x87::test
