#include "harness/engines/port/hand_runner.hpp"

#include <algorithm>

#include "lifter/isa/register.hpp"
#include "support/error.hpp"
#include "x87/words.hpp"

namespace podlift::harness {
namespace {

constexpr u32 pattern = 0xd7d7d7d7;

void take_bits(auto& into, u32 from, u32 mask) { into = (into & ~mask) | (from & mask); }

u32 bytes_with_pattern(u32 value) {
    u32 mask = 0;
    for (u32 byte = 0xff; byte != 0; byte <<= 8) mask |= ((value ^ pattern) & byte) == 0 ? byte : 0;
    return mask;
}

} // namespace

void HandRunner::add(HandFunction function, const lifter::RoutineEntry& entry) {
    if (!engine_.replace(entry.name, [this, function, &entry](Cpu& cpu) { return run(function, entry, cpu); }))
        throw Error("the port has no routine called {} for the hand port to replace", entry.name);
    scratch_memory_.insert(scratch_memory_.end(), entry.scratch.memory.begin(), entry.scratch.memory.end());
}

void HandRunner::serve(HandFunction function, const lifter::RoutineEntry& entry, Address address) {
    engine_.serve(address, [this, function, &entry](Cpu& cpu) { return run(function, entry, cpu); });
    scratch_memory_.insert(scratch_memory_.end(), entry.scratch.memory.begin(), entry.scratch.memory.end());
}

void HandRunner::begin_call(const Cpu& start) { call_ = {start.esp}; }

// A hand port answers for what its callees leave.
Outcome HandRunner::run(HandFunction function, const lifter::RoutineEntry& entry, Cpu& cpu) {
    const lifter::Scratch& scratch = entry.scratch;
    ran_.insert(entry.name);
    const Address arguments = cpu.esp + 4;
    Leftovers leftovers = call_.leftovers;
    call_.has_run = true;
    const Outcome outcome = engine_.run_hand_port(function, cpu);
    call_.has_ended_inside = !outcome.returned();
    for (const lifter::Location& location : scratch.locations) {
        if (location.on_stack) {
            call_.scratch_arguments.insert(arguments + 4 * location.number);
        } else {
            take_bits(cpu.*general_registers[location.number].member, pattern, location.mask());
            leftovers.registers[location.number] |= location.mask();
        }
    }
    leftovers.x87_status |= scratch.x87_status;
    call_.leftovers = leftovers;
    call_.open_flags = scratch.flags;
    call_.flags_left = cpu.flags.pack();
    return outcome;
}

Result HandRunner::excused(const Result& oracle, Result port) const {
    if (call_.has_ended_inside) port.cpu = oracle.cpu;
    for (unsigned i = 0; i < 8; ++i) {
        const auto member = general_registers[i].member;
        take_bits(port.cpu.*member, oracle.cpu.*member,
                  call_.leftovers.registers[i] & bytes_with_pattern(port.cpu.*member));
    }
    u32 flags = port.cpu.flags.pack();
    take_bits(flags, oracle.cpu.flags.pack(), call_.open_flags & ~(flags ^ call_.flags_left));
    port.cpu.flags = Flags::unpack(flags);
    if (call_.leftovers.x87_status) take_bits(port.cpu.fpu.status, oracle.cpu.fpu.status, ~x87::status::top);
    for (std::size_t i = 0; call_.has_run && i < std::min(oracle.calls.size(), port.calls.size()); ++i)
        excuse_call(oracle.calls[i], port.calls[i]);
    return port;
}

// A hand port has a stack frame of its own, and cannot know what else the original has in its registers at a call.
void HandRunner::excuse_call(const RecordedCall& oracle, RecordedCall& port) const {
    // An import takes its arguments on the stack.
    const auto uses = port.stub->is_import ? std::vector<lifter::Location>() : manifest_.find(port.stub->name)->uses;
    std::array<u32, 8> compared{};
    for (const lifter::Location& location : uses.value_or(std::vector<lifter::Location>())) {
        if (!location.on_stack) compared[location.number] |= location.mask();
    }
    for (unsigned i = 0; i < 8; ++i) {
        if (!uses && i != lifter::reg::esp.number) compared[i] = ~bytes_with_pattern(port.registers[i]);
        take_bits(port.registers[i], oracle.registers[i], ~compared[i]);
    }
}

std::function<bool(Address)> HandRunner::open_memory(const Side& oracle) const {
    std::vector<lifter::Scratch::Memory> open = scratch_memory_;
    for (const Address argument : call_.scratch_arguments) open.push_back({argument, 4});
    return harness::open_memory(oracle, std::move(open), call_.entry_esp);
}

std::function<bool(Address)> open_memory(const Side& oracle, std::vector<lifter::Scratch::Memory> open,
                                         Address entry_esp) {
    for (const Mapping& stack : oracle.memory.mappings()) {
        const auto holds = [&](Address address) { return address - stack.address < stack.size; };
        const Address last_esp = oracle.result.cpu.esp;
        const Address top = oracle.result.outcome.returned() && holds(last_esp) ? last_esp : entry_esp;
        if (holds(entry_esp)) open.push_back({stack.address, top - stack.address});
    }
    return [ranges = std::move(open)](Address byte) {
        return std::ranges::any_of(ranges, [&](const auto& range) { return byte - range.address < range.size; });
    };
}

} // namespace podlift::harness
