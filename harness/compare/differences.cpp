#include "harness/compare/differences.hpp"

#include <algorithm>
#include <bit>
#include <cstring>

#include "harness/engines/port/hand_runner.hpp"
#include "x87/words.hpp"

namespace podlift::harness {
namespace {

using enum Place::Kind;

void find_memory_differences(const Space& oracle, const Space& port, const Undefined& undefined, std::size_t limit,
                             std::vector<Place>& found) {
    std::vector<Address> pages;
    const auto check = [&](Address page) {
        if (std::memcmp(oracle.host(page), port.host(page), page_size) != 0) pages.push_back(page);
    };
    for (const Address page : oracle.touched_pages()) check(page);
    for (const Address page : port.touched_pages()) {
        if (!oracle.is_touched(page)) check(page);
    }
    std::ranges::sort(pages);
    for (const Address page : pages) {
        // A port may have an image of its own, and a byte that neither side has changed is no result of the call.
        // Below the imports, only the image can be executed.
        const bool is_image = page < lifter::import_area && oracle.is_executable(page);
        const std::vector<Address> by_oracle = oracle.changes_to_image(page), by_port = port.changes_to_image(page);
        for (Address address = page; address != page + page_size && limit > 0; ++address) {
            if (!bytes_differ(oracle, port, address, undefined)) continue;
            if (is_image && !std::ranges::binary_search(by_oracle, address) &&
                !std::ranges::binary_search(by_port, address))
                continue;
            found.push_back({memory, address});
            --limit;
        }
    }
}

} // namespace

void CpuMask::leave_out(std::initializer_list<Place::Kind> kinds) {
    for (const Place::Kind kind : kinds) left_out.set(static_cast<std::size_t>(kind));
}

void CpuMask::leave_out_flags_and_x87() {
    leave_out({flag, x87_register, x87_tags, x87_status, Place::Kind::x87_control});
}

void find_cpu_differences(const Cpu& a, const Cpu& b, const CpuMask& mask, std::vector<Place>& found) {
    const auto note = [&](bool differs, Place place) {
        if (differs && mask.counts(place.kind)) found.push_back(place);
    };
    note(a.eip != b.eip, {eip});
    for (u32 i = 0; i < 8; ++i) {
        const u32 own = a.*general_registers[i].member, other = b.*general_registers[i].member;
        if (((own ^ other) & mask.registers[i]) != 0)
            note(!mask.is_same_address || !mask.is_same_address(own, other), {general, i});
    }
    note(a.ds != b.ds, {segment, static_cast<u32>(Segment::ds)});
    note(a.es != b.es, {segment, static_cast<u32>(Segment::es)});
    for (u32 bits = (a.flags.pack() ^ b.flags.pack()) & mask.flags; bits != 0; bits &= bits - 1)
        note(true, {flag, bits & -bits});

    const std::bitset<8> in_use_on_both = a.fpu.occupied & b.fpu.occupied,
                         in_use_on_one = a.fpu.occupied ^ b.fpu.occupied;
    for (u32 n = 0; n < 8; ++n) {
        const bool value_counts = mask.popped == PoppedRegisters::compared || in_use_on_both[n];
        const bool tag_counts = !mask.counts(x87_tags);
        note((value_counts && a.fpu.registers[n] != b.fpu.registers[n]) || (tag_counts && in_use_on_one[n]),
             {x87_register, n});
    }
    note(in_use_on_one.any(), {x87_tags});
    note(a.fpu.status != b.fpu.status, {x87_status});
    note(((a.fpu.control ^ b.fpu.control) & mask.x87_control) != 0, {x87_control});
}

Cpu with_x87_top_at_zero(Cpu cpu) {
    const int top = static_cast<int>(cpu.fpu.top());
    std::ranges::rotate(cpu.fpu.registers, std::begin(cpu.fpu.registers) + top);
    cpu.fpu.occupied = std::rotr(cpu.fpu.occupied, top);
    cpu.fpu.status &= ~x87::status::top;
    return cpu;
}

bool bytes_differ(const Space& oracle, const Space& port, Address address, const Undefined& undefined) {
    const u8 expected = *oracle.host(address), actual = *port.host(address);
    if (expected == actual) return false;
    const auto pushed = undefined.memory.find(address);
    return pushed == undefined.memory.end() || !pushed->second.is_still_there(expected) ||
           !pushed->second.is_still_there(actual);
}

std::vector<Place> find_differences(const Side& oracle, const Side& port, const Undefined& undefined,
                                    PoppedRegisters popped, std::size_t byte_limit) {
    std::vector<Place> found;
    const Result &a = oracle.result, &b = port.result;
    if (a.outcome.reason != b.outcome.reason) found.push_back({outcome});
    if (b.outcome.kind() == OutcomeKind::crash || b.outcome.kind() == OutcomeKind::budget)
        return found; // it left no state

    CpuMask mask{.flags = ~undefined.flags, .popped = popped};
    if (!a.outcome.returned() || !b.outcome.returned()) mask.leave_out_flags_and_x87();
    find_cpu_differences(a.cpu, b.cpu, mask, found);
    if (a.calls != b.calls)
        found.push_back({call, static_cast<u32>(std::ranges::mismatch(a.calls, b.calls).in1 - a.calls.begin())});
    find_memory_differences(oracle.memory, port.memory, undefined, byte_limit, found);
    return found;
}

std::vector<Place> find_differences(const Side& oracle, const Side& port, const Undefined& undefined,
                                    const HandRunner& hand_ports) {
    const Result result = hand_ports.excused(oracle.result, port.result);
    std::vector<Place> places =
        find_differences(oracle, {result, port.memory}, undefined, PoppedRegisters::ignored, ~std::size_t{0});
    const auto is_open = hand_ports.open_memory(oracle);
    std::erase_if(places, [&](Place place) { return place.kind == memory && is_open(place.index); });
    return places;
}

std::vector<Place> find_differences(const Side& oracle, const Side& port, const Undefined& undefined,
                                    const lifter::Scratch& scratch, Address entry_esp) {
    const Cpu& expected = oracle.result.cpu;
    Result excused = port.result;
    std::vector<lifter::Scratch::Memory> open = scratch.memory;
    for (const lifter::Location& location : scratch.locations) {
        if (location.on_stack) {
            open.push_back({entry_esp + 4 + 4 * location.number, 4});
        } else {
            const auto member = general_registers[location.number].member;
            excused.cpu.*member ^= (excused.cpu.*member ^ expected.*member) & location.mask();
        }
    }
    if (scratch.x87_status)
        excused.cpu.fpu.status ^= (excused.cpu.fpu.status ^ expected.fpu.status) & ~x87::status::top;
    if (!excused.outcome.returned()) excused.cpu = expected;

    std::vector<Place> places =
        find_differences(oracle, {excused, port.memory}, {undefined.flags | scratch.flags, undefined.memory},
                         PoppedRegisters::ignored, ~std::size_t{0});
    const auto is_open = open_memory(oracle, std::move(open), entry_esp);
    std::erase_if(places, [&](Place place) { return place.kind == memory && is_open(place.index); });
    return places;
}

} // namespace podlift::harness
