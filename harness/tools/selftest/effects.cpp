#include "harness/tools/selftest/effects.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "harness/engines/state_text.hpp"
#include "harness/tools/selftest/layout.hpp"
#include "harness/tools/selftest/selftest.hpp"
#include "harness/tools/selftest/values.hpp"
#include "harness/trace/stepper.hpp"
#include "x87/words.hpp"

namespace podlift::harness::selftest {
namespace {

using enum Cell::Kind;

struct Observation {
    Event event;
    Cpu after;
    std::map<Address, u8> changed_memory;
    std::map<Address, u8> unread_memory; // These bytes are in or beside its accesses, and are as it left them.
};

std::string name_of(Cell cell) {
    switch (cell.kind) {
    case register_byte: return fmt::format("byte {} of {}", cell.index % 4, general_registers[cell.index / 4].name);
    case flag: return flag_name(1U << cell.index);
    case x87_register: return fmt::format("physical x87 register {}", cell.index);
    case x87_tag: return fmt::format("the tag of physical x87 register {}", cell.index);
    case x87_status: return fmt::format("bit {} of the x87 status word", cell.index);
    case x87_control: return "the x87 control word";
    case segment: return "a segment register";
    case memory: return fmt::format("[{:#x}]", cell.index);
    }
    return "";
}

void note_unread_memory(Observation& seen, const Space& space) {
    constexpr u32 margin = 4;
    const std::vector<MemoryAccess>& accesses = seen.event.accesses;
    for (const MemoryAccess& access : accesses) {
        for (Address byte = access.address - margin; byte != access.address + access.size + margin; ++byte) {
            const bool is_read = std::ranges::any_of(
                accesses, [&](const MemoryAccess& each) { return each.read && each.range().contains(byte); });
            const bool is_stack_slot = byte - stack_slot < sizeof(u32);
            if (!is_read && !is_stack_slot && space.can_write(byte, 1)) seen.unread_memory[byte] = *space.host(byte);
        }
    }
}

// Nothing if the instruction does not complete.
std::optional<Observation> observe(Oracle& oracle, const Footprint& footprint, const Case& start) {
    Engine& engine = oracle.engine();
    Stepper stepper(engine, oracle.path(), start, 0, case_budget);
    while (!stepper.has_ended() && stepper.state().cpu.eip != footprint.instruction->address) stepper.step(true);
    if (stepper.has_ended()) return std::nullopt;

    Observation seen;
    stepper.step(footprint, seen.event);
    if (seen.event.has_faulted) return std::nullopt;
    seen.after = stepper.state().cpu;
    for (const Patch& patch : engine.memory().changes(start)) {
        for (u32 i = 0; i < patch.bytes.size(); ++i) seen.changed_memory[patch.address + i] = patch.bytes[i];
    }
    note_unread_memory(seen, engine.memory());
    return seen;
}

// The stack pointer stays, since the case needs it. So do the x87's masks, and no exception becomes pending.
Case with_unread_changed(Case start, const Observation& seen) {
    constexpr u16 rounding_and_precision = 0xf00;
    const CpuCells& reads = seen.event.reads;
    Values values(start.seed + start.index);
    Cpu& cpu = start.cpu;
    for (u32 byte = 0; byte < 32; ++byte) {
        const auto member = general_registers[byte / 4].member;
        if (member != &Cpu::esp && !reads.contains({register_byte, byte}))
            cpu.*member ^= static_cast<u32>(values.below(256)) << byte % 4 * 8;
    }
    cpu.flags = Flags::unpack(cpu.flags.pack() ^ (values.bits() & (eflags::arithmetic | eflags::df) & ~reads[flag]));
    for (u32 number = 0; number < 8; ++number) {
        if (!reads.contains({x87_register, number})) cpu.fpu.registers[number] = values.real();
    }
    const u32 masked_flags = cpu.fpu.control & x87::status::exceptions;
    cpu.fpu.occupied ^= values.bits() & ~reads[x87_tag];
    cpu.fpu.status ^= values.bits() & (x87::status::top | x87::status::conditions | masked_flags) & ~reads[x87_status];
    if (!reads.contains({x87_control})) cpu.fpu.control ^= values.bits() & rounding_and_precision;
    for (const auto& [address, value] : seen.unread_memory)
        start.memory.patches.push_back({address, {static_cast<u8>(~value)}});
    return start;
}

std::optional<Cell> undeclared_write(const Observation& seen) {
    for (const auto& [address, value] : seen.changed_memory) {
        if (!seen.event.has_written({Place::Kind::memory, address})) return Cell{memory, address};
    }
    CpuCells changed = cells_that_differ(seen.event.before, seen.after);
    changed[flag] &= ~eflags::inert; // A FlagEffect does not describe these, which iret loads.
    return changed.without(seen.event.may_write).first();
}

std::optional<Cell> differing_result(const Observation& a, const Observation& b) {
    for (const auto& [address, value] : a.unread_memory) {
        const bool is_stored = a.changed_memory.contains(address) || b.changed_memory.contains(address);
        const auto other = b.unread_memory.find(address);
        if (is_stored && other != b.unread_memory.end() && other->second != value) return Cell{memory, address};
    }
    for (const auto& [address, value] : a.changed_memory) {
        const auto other = b.changed_memory.find(address);
        if (!a.unread_memory.contains(address) && (other == b.changed_memory.end() || other->second != value))
            return Cell{memory, address};
    }
    CpuCells results = a.event.writes | b.event.writes;
    results[flag] &= ~a.event.flags.undefines;
    return (results & cells_that_differ(a.after, b.after)).first();
}

} // namespace

std::optional<std::string> check_effects(Oracle& oracle, const Footprint& footprint, const Case& start) {
    constexpr const char* unread = "depends on something that it is not said to read";
    const std::optional<Observation> first = observe(oracle, footprint, start);
    if (!first) return std::nullopt;
    const std::optional<Observation> second = observe(oracle, footprint, with_unread_changed(start, *first));
    if (!second || second->after.eip != first->after.eip) return fmt::format("where it goes {}", unread);
    for (const Observation* seen : {&*first, &*second}) {
        if (const auto cell = undeclared_write(*seen))
            return fmt::format("it changes {}, which it is not said to write", name_of(*cell));
    }
    if (const auto cell = differing_result(*first, *second)) return fmt::format("{} {}", name_of(*cell), unread);
    return std::nullopt;
}

} // namespace podlift::harness::selftest
