#include "harness/engines/state_text.hpp"

#include <fmt/format.h>

#include <cmath>
#include <cstring>

#include "lifter/image/c_library.hpp"

namespace podlift::harness {

std::string flag_name(u32 mask) {
    constexpr std::pair<u32, const char*> names[] = {{eflags::cf, "CF"}, {eflags::pf, "PF"}, {eflags::af, "AF"},
                                                     {eflags::zf, "ZF"}, {eflags::sf, "SF"}, {eflags::df, "DF"},
                                                     {eflags::of, "OF"}};
    for (const auto& [bit, name] : names) {
        if (bit == mask) return name;
    }
    return fmt::format("flag {:#x}", mask);
}

std::string float_text(const x87::Float80& value) {
    const int exponent = value.sign_exponent & 0x7fff;
    double rough = std::ldexp(static_cast<double>(value.significand), exponent - 16383 - 63);
    if (exponent == 0x7fff) rough = value.significand << 1 == 0 ? INFINITY : NAN;
    return fmt::format("{:04x}:{:016x} ({})", value.sign_exponent, value.significand,
                       value.sign_exponent >> 15 != 0 ? -rough : rough);
}

std::string x87_register_text(const x87::State& fpu, unsigned physical) {
    return ((fpu.occupied >> physical & 1) == 0 ? "empty, " : "") + float_text(fpu.registers[physical]);
}

std::string outcome_text(const Outcome& outcome, Address eip) {
    switch (outcome.reason) {
    case Reason::returned: return "returned";
    case Reason::budget: return "did not end";
    case Reason::crash: return fmt::format("crashed: {}", strsignal(static_cast<int>(outcome.detail)));
    case Reason::import:
        return eip < lifter::import_area ? fmt::format("an imported variable at {:#x}", eip)
                                         : fmt::format("import at {:#x}", eip);
    case Reason::memory:
        if (outcome.detail == eip) return fmt::format("jumped to {:#x}, where there is no code", eip);
        [[fallthrough]];
    case Reason::unknown_target:
    case Reason::code_write:
        return fmt::format("{} ({:#x}) at {}", podlift::name_of(outcome.reason), outcome.detail,
                           lifter::code_address_text(eip));
    default: return fmt::format("{} at {}", podlift::name_of(outcome.reason), lifter::code_address_text(eip));
    }
}

} // namespace podlift::harness
