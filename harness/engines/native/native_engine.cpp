#include "harness/engines/native/native_engine.hpp"

#include <algorithm>

#include "harness/engines/exceptions.hpp"
#include "harness/engines/native/makers.hpp"
#include "harness/engines/native/native_cpu.hpp"
#include "harness/process/worker.hpp"
#include "lifter/isa/opcodes.hpp"
#include "support/error.hpp"

namespace podlift::harness {
namespace {

using lifter::Operation;

constexpr u8 int3 = 0xcc, repne = 0xf2;
constexpr u16 exception_summary = 0x80;

// Holds int3 on some instructions for as long as it lives.
class Breakpoints {
public:
    Breakpoints(Space& memory, std::span<const Address> addresses) : memory_(memory) {
        for (const Address address : addresses) {
            originals_.push_back({address, {*memory.host(address)}});
            memory.apply({address, {int3}});
        }
    }
    ~Breakpoints() {
        for (const Patch& original : originals_) {
            if (*memory_.host(original.address) == int3) memory_.apply(original);
        }
    }
    Breakpoints(const Breakpoints&) = delete;
    Breakpoints& operator=(const Breakpoints&) = delete;

private:
    Space& memory_;
    std::vector<Patch> originals_;
};

// After a load of ss the processor runs one more instruction before it traps. The selector is known to be the same.
bool skip_stack_segment_load(const Operation& instruction, Cpu& cpu, const Space& memory) {
    const bool pops = instruction.kind == lifter::Kind::pop;
    if (!pops && instruction.kind != lifter::Kind::mov) return false;
    if (instruction.operands[0].reg != lifter::reg::ss) return false;
    for (const MemoryAccess& access : memory_accesses(instruction, cpu)) {
        if (!memory.can_read(access.address, access.size)) return false;
    }
    if (pops) cpu.esp += instruction.operand_width / 8;
    cpu.eip = instruction.next();
    return true;
}

} // namespace

const std::optional<std::string>& native_engine_obstacle() {
    static const std::optional<std::string> obstacle = []() -> std::optional<std::string> {
        const WorkerExit exit = run_workers(1, [](unsigned) {
                                    const lifter::Image nothing;
                                    const Environment environment{nothing};
                                    NativeEngine engine(environment);
                                    if (!engine.run({.cpu = {.eip = return_address}}, 1).outcome.returned())
                                        throw Error("its kernel has no 32-bit mode");
                                    return "";
                                }).front();
        if (exit.kind == WorkerExit::Kind::answered) return std::nullopt;
        return "this host cannot run the native engine: " + exit.problem();
    }();
    return obstacle;
}

NativeEngine::Facts::Facts(const Environment& environment, Address address, std::optional<Operation> decoded)
    : is_intercepted(harness::is_intercepted(environment, address, decoded)), instruction(std::move(decoded)) {
    if (!is_intercepted) x87 = X87Step::of(*instruction);
    needs_attention =
        is_intercepted || pushes_selector_as_dword(*instruction) || prefix_that_changes_bit_scan(*instruction) ||
        (x87 && (x87->is_transcendental() || (x87->form->operands == lifter::X87Form::Operands::image && x87->stores)));
}

NativeEngine::NativeEngine(const Environment& environment) : Engine(environment, Space::Placement::identity) {
    native_cpu::prepare();
    // A confined worker can open no library.
    for (const auto& [address, stub] : environment.stubs) {
        if (const HandCode* body = environment.body_at(address); body != nullptr && body->problem().empty())
            body->function();
    }
}

bool NativeEngine::expect(std::span<const Address> instructions) {
    breakpoints_.clear();
    for (const Address address : instructions) {
        if (code_.at(address).needs_attention) breakpoints_.push_back(address);
    }
    return !breakpoints_.empty();
}

Result NativeEngine::execute(u64 budget, Observer* observer) {
    confine_worker();
    Result result{.cpu = start_};
    result.outcome = observer != nullptr ? run_stepping(result, budget, *observer) : run_free(result, budget);
    result.outcome = final_outcome(environment_, result.outcome, result.cpu, memory_);
    return result;
}

Outcome NativeEngine::run_free(Result& result, u64 budget) {
    const std::chrono::milliseconds limit(200 + budget / 10'000);
    for (u64 stops = 0; stops < budget; ++stops) {
        Outcome outcome;
        {
            const Breakpoints planted(memory_, breakpoints_);
            outcome = native_cpu::run(result.cpu, limit);
        }
        outcome = place_fault(outcome, result.cpu);
        if (deliver_exception(environment_, outcome, result.cpu, memory_)) continue;
        if (outcome.reason != Reason::breakpoint || std::ranges::count(breakpoints_, result.cpu.eip) == 0)
            return outcome;
        if (const auto end = step(result)) return *end;
    }
    return {Reason::budget};
}

Outcome NativeEngine::run_stepping(Result& result, u64 budget, Observer& observer) {
    Cpu& cpu = result.cpu;
    for (Address previous = 0; cpu.eip != return_address;) {
        if (!memory_.is_executable(cpu.eip)) return {Reason::memory, cpu.eip};
        const auto& instruction = code_.at(cpu.eip).instruction;
        const bool is_next_turn =
            std::exchange(previous, cpu.eip) == cpu.eip && instruction && instruction->is_repeated();
        if (budget-- == 0 || (!is_next_turn && !observer.before(cpu.eip, PausedCpu(cpu)))) return {Reason::budget};
        if (const auto end = step(result)) return *end;
    }
    return {};
}

std::optional<Outcome> NativeEngine::step(Result& result) {
    Cpu& cpu = result.cpu;
    const Facts& facts = code_.at(cpu.eip);
    if (facts.is_intercepted) {
        const Interception interception = intercept(environment_, facts.instruction, cpu, memory_, result.calls);
        if (interception.action == Interception::Action::stop) return interception.outcome;
        if (interception.action == Interception::Action::done ||
            skip_stack_segment_load(*facts.instruction, cpu, memory_))
            return std::nullopt;
    }
    // The host cannot execute a page without being able to read it.
    for (const MemoryAccess& access : memory_accesses(*facts.instruction, cpu)) {
        if (access.read && memory_.is_mapped(access.address, 1) && !memory_.can_read(access.address, 1))
            return Outcome{Reason::memory, access.address};
    }
    if (const auto address = refused_in_part(*facts.instruction, cpu, memory_)) {
        ++corrections_[Deviation::native_partial_access];
        return Outcome{Reason::memory, *address};
    }
    if (facts.x87) return step_x87(facts, cpu);

    const Outcome outcome = step_as_of_old(*facts.instruction, cpu);
    if (deliver_exception(environment_, outcome, cpu, memory_)) return std::nullopt;
    if (outcome.reason != Reason::single_step) return place_fault(outcome, cpu);
    if (facts.instruction->saves_flags()) *memory_.host(cpu.esp + 1) &= ~(eflags::tf >> 8);
    if (pushes_selector_as_dword(*facts.instruction) && clear_rest_of_selector_slot(cpu, memory_))
        ++corrections_[Deviation::native_selector_push];
    return std::nullopt;
}

// With repne in the place of rep, a bit scan is still one.
Outcome NativeEngine::step_as_of_old(const Operation& instruction, Cpu& cpu) {
    const std::optional<u32> offset = prefix_that_changes_bit_scan(instruction);
    if (!offset) return native_cpu::step(cpu);
    const Patch rep{cpu.eip + *offset, {instruction.bytes()[*offset]}};
    memory_.apply({rep.address, {repne}});
    const Outcome outcome = native_cpu::step(cpu);
    memory_.apply(rep);
    ++corrections_[Deviation::native_bit_scan];
    return outcome;
}

std::optional<Outcome> NativeEngine::step_x87(const Facts& facts, Cpu& cpu) {
    const X87Step& x87 = *facts.x87;
    Cpu before = cpu;
    X87Step::Operand operand{};
    const Address address = x87.memory ? x87.memory->evaluate(RegistersOf{cpu}) : 0;
    const std::span<u8> overwritten(operand.data(), x87.stores ? x87.memory->size() : 0);
    memory_.read(address, overwritten);

    const Outcome outcome = native_cpu::step(cpu);
    if (outcome.reason != Reason::single_step) return place_fault(outcome, cpu);
    // The processor would report it at some later instruction. The trap belongs to this one, with nothing of it done.
    if ((cpu.fpu.status & exception_summary) != 0) {
        const u32 raised = cpu.fpu.status & ~cpu.fpu.control & 0x3f;
        cpu = before;
        if (!memory_.write(address, overwritten)) return Outcome{Reason::memory, address};
        return Outcome{Reason::x87_exception, raised};
    }

    if (x87.is_transcendental()) {
        before.fpu.control |= 0x3f; // the host has raised nothing that is unmasked
        x87.apply(before, operand);
        before.fpu.control = cpu.fpu.control;
        if (cpu.fpu != before.fpu && is_within_tolerance(cpu.fpu, before.fpu)) {
            cpu.fpu = before.fpu;
            ++corrections_[Deviation::native_transcendental];
        }
    } else if (facts.needs_attention) {
        const bool is_short = facts.instruction->operand_width == 16;
        memory_.write(address + (is_short ? 6 : 12), Bytes(is_short ? 8 : 14));
        ++corrections_[Deviation::native_pointers];
    }
    return std::nullopt;
}

Outcome NativeEngine::place_fault(Outcome fault, Cpu& cpu) {
    if (fault.reason == Reason::breakpoint || fault.reason == Reason::overflow) --cpu.eip;
    if (fault.reason != Reason::protection || !memory_.is_executable(cpu.eip)) return fault;
    // An access that wraps round the end of the address space breaks the segment's limit, not a page's rights.
    // A store through cs is refused wherever it points.
    if (const auto& instruction = code_.at(cpu.eip).instruction;
        instruction && instruction->flow() != lifter::Flow::stop && !instruction->stores_through_cs()) {
        for (const MemoryAccess& access : memory_accesses(*instruction, cpu)) {
            if (access.address + access.size - 1 < access.address) return {Reason::memory, access.address};
        }
    }
    return fault;
}

} // namespace podlift::harness
