#include "harness/compare/describe.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "lifter/manifest/toml_text.hpp"

namespace podlift::harness {
namespace {

using enum Place::Kind;

constexpr std::size_t max_rows = 12, max_bytes_in_row = 8;

// The first thing in which it differs from the other side's call.
std::string call_text(const Result& own, const Result& other, std::size_t index) {
    if (index >= own.calls.size()) return "none";
    const RecordedCall& a = own.calls[index];
    std::string name = lifter::toml_key(a.stub->name);
    if (index >= other.calls.size() || other.calls[index].stub != a.stub) return name;
    const RecordedCall& b = other.calls[index];
    for (std::size_t i = 0; i < 8; ++i) {
        if (a.registers[i] != b.registers[i])
            return fmt::format("{}: {} = {:#x}", name, general_registers[i].name, a.registers[i]);
    }
    for (std::size_t i = 0; i < a.stack.size(); ++i) {
        if (a.stack[i] != b.stack[i]) return fmt::format("{}: stack{} = {:#x}", name, i, a.stack[i]);
    }
    for (std::size_t i = 0; i < a.memory.size(); ++i) {
        const auto byte = std::ranges::mismatch(a.memory[i], b.memory[i]).in1;
        if (byte == a.memory[i].end()) continue;
        return fmt::format("{}: [{} + {:#x}] = {:02x}", name, a.stub->memory[i].at.name, byte - a.memory[i].begin(),
                           *byte);
    }
    return name;
}

u32 number_at(Place place, const Cpu& cpu) {
    switch (place.kind) {
    case general: return cpu.*general_registers[place.index].member;
    case flag: return (cpu.flags.pack() & place.index) != 0 ? 1 : 0;
    case segment: return place.index == static_cast<u32>(Segment::ds) ? cpu.ds : cpu.es;
    case x87_control: return cpu.fpu.control;
    case x87_status: return cpu.fpu.status;
    case x87_tags: return cpu.fpu.occupied;
    default: return cpu.eip;
    }
}

std::string value_text(Place place, u32 size, const Side& side, const Side& other) {
    const Cpu& cpu = side.result.cpu;
    switch (place.kind) {
    case outcome: return outcome_text(side.result.outcome, cpu.eip);
    case eip: return cpu.eip == return_address ? "returned" : hex(cpu.eip);
    case general: return fmt::format("{:#010x}", number_at(place, cpu));
    case x87_control:
    case x87_status: return fmt::format("{:#06x}", number_at(place, cpu));
    case x87_tags: return fmt::format("{:08b}", number_at(place, cpu));
    case call: return call_text(side.result, other.result, place.index);
    case memory: return bytes_text({side.memory.host(place.index), size});
    default: return describe_briefly(place, cpu, cpu).oracle;
    }
}

} // namespace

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

Difference describe_briefly(Place place, const Cpu& a, const Cpu& b) {
    const auto text = [&](const Cpu& cpu) {
        if (place.kind == x87_register) return x87_register_text(cpu.fpu, place.index);
        return place.kind == flag ? std::to_string(number_at(place, cpu)) : hex(number_at(place, cpu));
    };
    return {place.kind == eip ? "eip" : name_of(place, b.fpu), text(a), text(b)};
}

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

} // namespace podlift::harness
