#include "harness/tools/depends/outputs.hpp"

#include <algorithm>

#include "harness/compare/describe.hpp"

namespace podlift::harness {
namespace {

using Names = std::set<std::string>;

// The bits of an output that count: all but those that were changed in the input, and that the run has left alone.
u32 bits_that_count(u32 start, u32 other_start, u32 end) { return ~((start ^ other_start) & ~(start ^ end)); }

struct FinishedCall {
    const Cpu& start;
    const Result& result;
};

bool stub_calls_differ(const FinishedCall& a, const FinishedCall& b) {
    return !std::ranges::equal(a.result.calls, b.result.calls, [&](const RecordedCall& x, const RecordedCall& y) {
        for (unsigned i = 0; i < 8; ++i) {
            const auto member = general_registers[i].member;
            const u32 counted = bits_that_count(a.start.*member, b.start.*member, x.registers[i]);
            if (((x.registers[i] ^ y.registers[i]) & counted) != 0) return false;
        }
        return x.stub == y.stub && x.stack == y.stack && x.memory == y.memory;
    });
}

void add_state(const FinishedCall& a, const FinishedCall& b, u32 undefined_flags, Names& names) {
    const Cpu end = with_x87_top_at_zero(a.result.cpu), other_end = with_x87_top_at_zero(b.result.cpu);
    CpuMask mask{.popped = PoppedRegisters::ignored};
    for (unsigned i = 0; i < 8; ++i) {
        const auto member = general_registers[i].member;
        mask.registers[i] = bits_that_count(a.start.*member, b.start.*member, end.*member);
    }
    mask.flags = bits_that_count(a.start.flags.pack(), b.start.flags.pack(), end.flags.pack()) & ~undefined_flags;
    mask.x87_control = bits_that_count(a.start.fpu.control, b.start.fpu.control, end.fpu.control);
    mask.leave_out({Place::Kind::segment, Place::Kind::x87_status, Place::Kind::x87_tags});
    if (!a.result.outcome.returned()) mask.leave_out_flags_and_x87();

    std::vector<Place> places;
    find_cpu_differences(end, other_end, mask, places);
    for (const Place place : places) names.insert(place.kind == Place::Kind::flag ? "flags" : name_of(place, end.fpu));
    if (stub_calls_differ(a, b)) names.insert("stub calls");
}

void add_memory(const FinishedRun& original, const FinishedRun& other, const RunChange& change, const AreaMap& areas,
                Names& names) {
    const Result& last = original.results.back();
    const ByteRange dead = original.memory.dead_stack(original.start.cpu.esp, last.cpu.esp);
    const Area* named = nullptr;
    for (const Place place :
         find_differences({last, original.memory}, {last, other.memory}, {}, PoppedRegisters::ignored, SIZE_MAX)) {
        const Address address = place.index;
        if ((named != nullptr && named->range.contains(address)) || dead.contains(address)) continue;
        if (const auto input = change.memory.find(address); input != change.memory.end()) {
            const auto [start, flipped] = input->second;
            const u8 end = *original.memory.host(address);
            if (((end ^ *other.memory.host(address)) & bits_that_count(start, start ^ flipped, end)) == 0) continue;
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
        add_state({original.start.cpu_of(call), a}, {other.start.cpu_of(call), b}, change.undefined_flags[call], names);
    }
    add_memory(original, other, change, areas, names);
    return names;
}

} // namespace podlift::harness
