#include "harness/engines/environment.hpp"

#include <algorithm>

#include "harness/engines/operands.hpp"
#include "lifter/flow/site_reader.hpp"
#include "runtime/identity.hpp"

namespace podlift::harness {
namespace {

using lifter::Kind;
using lifter::Operation;
using lifter::Restriction;

constexpr u64 max_recorded_bytes = 1 << 20;

Interception stopped(Reason reason, u32 detail = 0) { return {Interception::Action::stop, {reason, detail}}; }

std::optional<Segment> loaded_segment(const Operation& instruction) {
    if (instruction.is_far || instruction.kind == Kind::iret) return Segment::cs;
    const lifter::Register written = instruction.written_segment();
    return written ? std::optional(static_cast<Segment>(written.number)) : std::nullopt;
}

// Gives how many bytes an instruction takes off the stack when it loads a selector or the flags.
u32 popped_bytes(const Operation& instruction) {
    const u32 word = instruction.operand_width / 8;
    if (instruction.flow() == lifter::Flow::ret) return (instruction.kind == Kind::iret ? 3 : 2) * word;
    return instruction.category == lifter::Category::pop ? word : 0;
}

// Nothing if reading it will fault.
std::optional<u16> loaded_selector(const Operation& instruction, const Cpu& cpu, const Space& memory) {
    const u32 offset_size = instruction.operand_width / 8;
    if (!memory.can_read(cpu.esp, popped_bytes(instruction))) return std::nullopt;
    if (instruction.kind == Kind::pop) return memory.number_at(cpu.esp, 2);
    if (instruction.flow() == lifter::Flow::ret) return memory.number_at(cpu.esp + offset_size, 2);
    const lifter::Operand& source = instruction.visible().back();
    if (source.is_far_pointer()) return source.selector;
    if (source.is_register()) return register_value(cpu, source.reg);
    const Address address = effective_address(instruction, source, cpu);
    if (!memory.can_read(address, source.size())) return std::nullopt;
    return memory.number_at(address + source.size() - 2, 2);
}

bool uses_io_privilege(const Operation& instruction) {
    return instruction.needs_io_privilege() && instruction.has_io_privilege;
}

std::optional<Reason> fixed_stop(const Environment& environment, Address address,
                                 const std::optional<Operation>& instruction) {
    if (const auto* import = environment.image.import_at(address); import != nullptr && !import->stubbed)
        return Reason::import;
    if (!instruction) return Reason::invalid_opcode;
    if (lifter::unset_variable_used_by(environment.image, *instruction) != nullptr) return Reason::import;
    if (instruction->restriction() == Restriction::system_call) return Reason::system_call;
    if (instruction->restriction() == Restriction::system_state) return Reason::system_state;
    if (instruction->kind == Kind::rdpmc) return Reason::protection; // some kernels allow it
    if (instruction->kind == Kind::int1) return Reason::breakpoint;
    // A newer instruction has state that no engine compares, and could change the host's.
    if (instruction->flow() != lifter::Flow::stop && !instruction->is_supported()) return Reason::unsupported;
    return std::nullopt;
}

} // namespace

u32 dword_or_zero(const Space& memory, Address address) { return memory.number_at(address, 4).value_or(0); }

u32 value_at(const lifter::Location& location, const Cpu& cpu, const Space& memory) {
    return location.extract(location.on_stack ? dword_or_zero(memory, cpu.esp + 4 + 4 * location.number)
                                              : cpu.*general_registers[location.number].member);
}

Outcome tell_import_from_fault(const Environment& environment, Outcome outcome, Address eip) {
    const bool is_access = outcome.reason == Reason::memory || outcome.reason == Reason::import;
    if (!is_access || outcome.detail < lifter::import_area || outcome.detail == eip) return outcome;
    const bool is_variable = environment.image.unset_variable_at(outcome.detail) != nullptr;
    return {is_variable ? Reason::import : Reason::memory, outcome.detail};
}

const lifter::Import* import_that_stopped(const lifter::Image& image, const Outcome& outcome, Address eip) {
    if (outcome.reason != Reason::import) return nullptr;
    if (eip >= lifter::import_area) return image.import_at(eip);
    if (outcome.detail >= lifter::import_area) return image.unset_variable_at(outcome.detail);
    const auto instruction = lifter::decode(image.bytes_at(eip), eip);
    return instruction ? lifter::unset_variable_used_by(image, *instruction) : nullptr;
}

const HandCode* Environment::body_at(Address address) const {
    if (import_bodies == nullptr) return nullptr;
    const auto found = import_bodies->find(address);
    return found == import_bodies->end() ? nullptr : &found->second;
}

RecordedCall recorded_call(const lifter::StubEntry& stub, const Cpu& cpu, const Space& memory) {
    RecordedCall call{&stub};
    for (unsigned i = 0; i < 8; ++i) call.registers[i] = cpu.*general_registers[i].member;
    for (u32 i = 0; i < stub.stack; ++i) call.stack.push_back(dword_or_zero(memory, cpu.esp + 4 + 4 * i));
    for (const lifter::StubEntry::Memory& place : stub.memory) {
        const u64 size = u64{place.size} * (place.times ? value_at(*place.times, cpu, memory) : 1);
        Bytes& bytes = call.memory.emplace_back(std::min(size, max_recorded_bytes));
        if (!memory.read(value_at(place.at, cpu, memory), bytes)) bytes.clear();
    }
    return call;
}

Interception run_stub(const lifter::StubEntry& stub, Cpu& cpu, const Space& memory, std::vector<RecordedCall>& calls) {
    if (!memory.can_read(cpu.esp, 4)) return stopped(Reason::memory, cpu.esp);
    calls.push_back(recorded_call(stub, cpu, memory));
    cpu.eip = dword_or_zero(memory, cpu.esp);
    cpu.esp += 4 + stub.pops;
    cpu.eax = stub.returns.value_or(cpu.eax);
    return {Interception::Action::done};
}

bool is_intercepted(const Environment& environment, Address address, const std::optional<Operation>& instruction) {
    return environment.stubs.contains(address) || fixed_stop(environment, address, instruction) ||
           instruction->kind == Kind::cpuid || instruction->kind == Kind::rdtsc || instruction->restores_flags() ||
           uses_io_privilege(*instruction) ||
           (instruction->flow() != lifter::Flow::stop && loaded_segment(*instruction));
}

Interception intercept(const Environment& environment, const std::optional<Operation>& instruction, Cpu& cpu,
                       Space& memory, std::vector<RecordedCall>& calls) {
    if (const auto stub = environment.stubs.find(cpu.eip); stub != environment.stubs.end()) {
        const HandCode* const body = environment.body_at(cpu.eip);
        if (body == nullptr) return run_stub(*stub->second, cpu, memory, calls);
        calls.push_back(recorded_call(*stub->second, cpu, memory));
        const Outcome outcome = run_import_body(*body, *stub->second, cpu, memory);
        return {outcome.returned() ? Interception::Action::done : Interception::Action::stop, outcome};
    }
    if (const auto reason = fixed_stop(environment, cpu.eip, instruction)) return stopped(*reason);

    if (uses_io_privilege(*instruction)) return run_with_io_privilege(environment, *instruction, cpu, memory, calls);
    if (instruction->kind == Kind::cpuid) {
        const CpuidAnswer answer = cpuid_answer(cpu.eax);
        cpu.eax = answer.eax;
        cpu.ebx = answer.ebx;
        cpu.ecx = answer.ecx;
        cpu.edx = answer.edx;
    } else if (instruction->kind == Kind::rdtsc) {
        cpu.eax = static_cast<u32>(timestamp);
        cpu.edx = timestamp >> 32;
    } else {
        if (const auto segment = loaded_segment(*instruction)) {
            const auto selector = loaded_selector(*instruction, cpu, memory);
            if (selector && !keeps_flat_model(*segment, *selector)) return stopped(Reason::segment, *selector);
        }
        if (instruction->restores_flags() || instruction->kind == Kind::iret) {
            const u32 size = popped_bytes(*instruction), word = instruction->operand_width / 8;
            if (memory.can_read(cpu.esp, size) && (*memory.number_at(cpu.esp + size - word, 2) & eflags::tf) != 0)
                return stopped(Reason::single_step);
        }
        return {};
    }
    cpu.eip = instruction->next();
    return {Interception::Action::done};
}

} // namespace podlift::harness
