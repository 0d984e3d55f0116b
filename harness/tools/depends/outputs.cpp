#include "harness/tools/depends/outputs.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "harness/compare/differences.hpp"

namespace podlift::harness {
namespace {

using Names = std::set<std::string>;

// The bits that differ at the end, less those that differed at the start and have stayed as they were.
u32 moved_bits(u32 start, u32 other_start, u32 end, u32 other_end) {
    return (end ^ other_end) & ~((start ^ other_start) & ~(start ^ end));
}

struct Call {
    const Cpu& start;
    const Result& result;
};

bool stub_calls_differ(const Call& a, const Call& b) {
    return !std::ranges::equal(a.result.calls, b.result.calls, [&](const RecordedCall& x, const RecordedCall& y) {
        for (unsigned i = 0; i < 8; ++i) {
            const auto member = general_registers[i].member;
            if (moved_bits(a.start.*member, b.start.*member, x.registers[i], y.registers[i]) != 0) return false;
        }
        return x.stub == y.stub && x.stack == y.stack && x.memory == y.memory;
    });
}

void add_state(const Call& a, const Call& b, u32 undefined_flags, Names& names) {
    const Cpu &end = a.result.cpu, &other_end = b.result.cpu;
    for (const auto& [name, member] : general_registers) {
        if (moved_bits(a.start.*member, b.start.*member, end.*member, other_end.*member) != 0) names.insert(name);
    }
    if (stub_calls_differ(a, b)) names.insert("stub calls");
    if (!a.result.outcome.returned()) return;

    const u32 flags = moved_bits(a.start.flags.pack(), b.start.flags.pack(), end.flags.pack(), other_end.flags.pack());
    if ((flags & ~undefined_flags) != 0) names.insert("flags");
    if (moved_bits(a.start.fpu.control, b.start.fpu.control, end.fpu.control, other_end.fpu.control) != 0)
        names.insert("x87 control");
    for (unsigned i = 0; i < 8; ++i) {
        if (end.fpu.is_empty(i) != other_end.fpu.is_empty(i) ||
            (!end.fpu.is_empty(i) && end.fpu.st(i) != other_end.fpu.st(i)))
            names.insert(fmt::format("st{}", i));
    }
}

Extent dead_stack(const FinishedRun& run) {
    const Address esp = run.results.back().cpu.esp;
    for (const Mapping& mapping : run.memory.mappings()) {
        const Extent pages{mapping.address, mapping.size};
        if (pages.contains(run.start.cpu.esp) && pages.contains(esp - 1)) return {pages.address, esp - pages.address};
    }
    return {};
}

void add_memory(const FinishedRun& original, const FinishedRun& other, const RunChange& change, const AreaMap& areas,
                Names& names) {
    const Result& last = original.results.back();
    const Extent dead = dead_stack(original);
    const Area* named = nullptr;
    for (const Place place :
         find_differences({last, original.memory}, {last, other.memory}, {}, PoppedRegisters::ignored, SIZE_MAX)) {
        const Address address = place.index;
        if ((named != nullptr && named->extent.contains(address)) || dead.contains(address)) continue;
        if (const auto input = change.memory.find(address); input != change.memory.end()) {
            const auto [start, flipped] = input->second;
            if (moved_bits(start, start ^ flipped, *original.memory.host(address), *other.memory.host(address)) == 0)
                continue;
        }
        named = areas.find(address);
        names.insert(named != nullptr ? named->name : "other memory");
    }
}

} // namespace

Names changed_outputs(const FinishedRun& original, const FinishedRun& other, const RunChange& change,
                      const AreaMap& areas) {
    Names names;
    for (std::size_t call = 0; call < original.results.size(); ++call) {
        const Result &a = original.results[call], &b = other.results.at(call);
        if (a.outcome.reason != b.outcome.reason || a.cpu.eip != b.cpu.eip) {
            names.insert("the outcome");
            return names;
        }
        add_state({cpu_of(original.start, call), a}, {cpu_of(other.start, call), b}, change.undefined_flags[call],
                  names);
    }
    add_memory(original, other, change, areas, names);
    return names;
}

} // namespace podlift::harness
