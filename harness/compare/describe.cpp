#include "harness/compare/describe.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstring>

namespace podlift::harness {
namespace {

using enum Place::Kind;

constexpr std::size_t max_rows = 12, max_bytes_in_row = 8;

std::string name_of(Place place, const x87::State& fpu) {
    switch (place.kind) {
    case outcome: return "outcome";
    case eip: return "next instruction";
    case general: return general_registers[place.index].name;
    case flag: return flag_name(place.index);
    case segment: return place.index == static_cast<u32>(Segment::ds) ? "ds" : "es";
    case x87_control: return "x87 control";
    case x87_status: return "x87 status";
    case x87_tags: return "x87 registers in use";
    case x87_register: return fmt::format("st{}", (place.index - fpu.top()) & 7);
    case call: return fmt::format("stub call {}", place.index + 1);
    case memory: return fmt::format("[{:#x}]", place.index);
    }
    return "";
}

// The first thing in which it differs from the other side's call.
std::string call_text(const Result& own, const Result& other, std::size_t index) {
    if (index >= own.calls.size()) return "none";
    const RecordedCall& a = own.calls[index];
    if (index >= other.calls.size() || other.calls[index].stub != a.stub) return a.stub->name;
    const RecordedCall& b = other.calls[index];
    for (std::size_t i = 0; i < 8; ++i) {
        if (a.registers[i] != b.registers[i])
            return fmt::format("{}: {} = {:#x}", a.stub->name, general_registers[i].name, a.registers[i]);
    }
    for (std::size_t i = 0; i < a.stack.size(); ++i) {
        if (a.stack[i] != b.stack[i]) return fmt::format("{}: stack{} = {:#x}", a.stub->name, i, a.stack[i]);
    }
    for (std::size_t i = 0; i < a.memory.size(); ++i) {
        const auto byte = std::ranges::mismatch(a.memory[i], b.memory[i]).in1;
        if (byte == a.memory[i].end()) continue;
        return fmt::format("{}: [{} + {:#x}] = {:02x}", a.stub->name, a.stub->memory[i].at.name,
                           byte - a.memory[i].begin(), *byte);
    }
    return a.stub->name;
}

std::string value_text(Place place, u32 size, const Side& side, const Side& other) {
    const Cpu& cpu = side.result.cpu;
    switch (place.kind) {
    case outcome: return outcome_text(side.result.outcome, cpu.eip);
    case eip: return cpu.eip == return_address ? "returned" : hex(cpu.eip);
    case general: return fmt::format("{:#010x}", cpu.*general_registers[place.index].member);
    case flag: return (cpu.flags.pack() & place.index) != 0 ? "1" : "0";
    case segment: return hex(place.index == static_cast<u32>(Segment::ds) ? cpu.ds : cpu.es);
    case x87_control: return fmt::format("{:#06x}", cpu.fpu.control);
    case x87_status: return fmt::format("{:#06x}", cpu.fpu.status);
    case x87_tags: return fmt::format("{:08b}", cpu.fpu.occupied);
    case x87_register: return x87_register_text(cpu.fpu, place.index);
    case call: return call_text(side.result, other.result, place.index);
    case memory: return bytes_text({side.memory.host(place.index), size});
    }
    return "";
}

} // namespace

std::vector<Difference> describe(std::span<const Place> places, const Side& oracle, const Side& port) {
    std::vector<Difference> rows;
    while (!places.empty() && rows.size() < max_rows) {
        const Place place = places.front();
        u32 size = 1;
        while (place.kind == memory && size < std::min(places.size(), max_bytes_in_row) &&
               places[size] == Place{memory, place.index + size})
            ++size;
        rows.push_back({name_of(place, oracle.result.cpu.fpu), value_text(place, size, oracle, port),
                        value_text(place, size, port, oracle)});
        places = places.subspan(size);
    }
    if (!places.empty()) rows.push_back({"and more", "", ""});
    return rows;
}

std::string hex(u64 value) { return fmt::format("{:#x}", value); }

std::string bytes_text(std::span<const u8> bytes) { return fmt::format("{:02x}", fmt::join(bytes, " ")); }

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
        return fmt::format("{} ({:#x}) at {:#x}", podlift::name_of(outcome.reason), outcome.detail, eip);
    default: return fmt::format("{} at {:#x}", podlift::name_of(outcome.reason), eip);
    }
}

} // namespace podlift::harness
