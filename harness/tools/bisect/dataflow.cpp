#include "harness/tools/bisect/dataflow.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "harness/engines/code_cache.hpp"
#include "harness/trace/stepper.hpp"
#include "lifter/isa/register_effect.hpp"
#include "lifter/isa/x87_forms.hpp"
#include "x87/words.hpp"

namespace podlift::harness {
namespace {

using lifter::Instruction;

constexpr lifter::RegisterBytes esp_bytes = 0xf0000, eax_bytes = 0xf;

void for_each_bit(u32 mask, const auto& visit) {
    for (; mask != 0; mask &= mask - 1) visit(std::countr_zero(mask));
}

// A stub records all registers, and may set eax.
lifter::RegisterEffect register_effect_of(const Step& step) {
    const auto& instruction = step.footprint->instruction;
    return instruction ? register_effect(*instruction) : lifter::RegisterEffect{~0U, eax_bytes | esp_bytes, 0};
}

// As masks of physical registers.
u32 mmx_operands(const Instruction& instruction, unsigned actions) {
    u32 mask = 0;
    for (const ZydisDecodedOperand& operand : instruction.visible()) {
        if (operand.type == ZYDIS_OPERAND_TYPE_REGISTER && (operand.actions & actions) != 0 &&
            ZydisRegisterGetClass(operand.reg.value) == ZYDIS_REGCLASS_MMX)
            mask |= 1U << (operand.reg.value - ZYDIS_REGISTER_MM0);
    }
    return mask;
}

u32 x87_sources(const Instruction& instruction, const x87::State& fpu) {
    const lifter::X87Form* form = x87_form(instruction);
    if (form == nullptr) return mmx_operands(instruction, ZYDIS_OPERAND_ACTION_MASK_READ);
    u32 mask = 0;
    for (int i = 0; i < form->reads; ++i) mask |= 1U << fpu.physical(i);
    if (const auto slot = x87_register(instruction); slot && form->method != "store") mask |= 1U << fpu.physical(*slot);
    return mask;
}

} // namespace

Dataflow::Dataflow(const Environment& environment, Oracle& oracle, const Case& start, std::size_t last_call, u64 budget,
                   const std::set<StepNumber>& described) {
    Engine& engine = oracle.engine();
    CodeCache<Footprint> code(environment, engine.memory());
    Step step;
    oracle.path().begin_case(engine.memory());
    for (std::size_t call = 0; call <= last_call; ++call) {
        oracle.path().begin_call();
        engine.load(start, call);
        registers_ = {};
        stub_calls_.clear();
        for (Stepper stepper(engine, oracle.path(), budget); !stepper.has_ended();) {
            const Cpu& cpu = stepper.state().cpu;
            step.begin(code.at(cpu.eip), cpu, engine.memory());
            steps_.push_back({cpu.eip, sources_.size()});
            stepper.step(step.footprint->uses_fpu);
            step.end(cpu);

            const auto& instruction = step.footprint->instruction;
            const bool is_described = described.contains(last_step());
            if (is_described) {
                links_.push_back({step.before.eip, instruction ? instruction->text() : "(a stub)", step.execution,
                                  last_step(), step.inputs()});
            }
            if (!instruction) stub_calls_.push_back(last_step());
            follow_reads(step, is_described ? &links_.back() : nullptr);
            if (!stepper.has_ended() || stepper.state().outcome.returned()) follow_writes(step, cpu);
        }
    }
}

void Dataflow::follow_reads(const Step& step, Link* link) {
    const auto read = [&](StepNumber writer, const auto& name) {
        if (writer != 0 && (sources_.size() == steps_.back().first_source || sources_.back() != writer))
            sources_.push_back(writer);
        if (writer == 0 && link != nullptr && (link->from_case.empty() || link->from_case.back() != name()))
            link->from_case.emplace_back(name());
    };
    for_each_bit(register_effect_of(step).reads & ~esp_bytes,
                 [&](int byte) { read(registers_.bytes[byte], [&] { return general_registers[byte / 4].name; }); });
    for_each_bit(step.footprint->flags_read,
                 [&](int bit) { read(registers_.flags.at(bit), [&] { return flag_name(1U << bit); }); });
    if (step.footprint->uses_fpu) {
        const x87::State& fpu = step.before.fpu;
        for_each_bit(x87_sources(*step.footprint->instruction, fpu), [&](int number) {
            read(registers_.x87[number], [&] { return fmt::format("st{}", (number - fpu.top()) & 7); });
        });
        if (registers_.x87_control != 0) sources_.push_back(registers_.x87_control);
        if (step.reads({Place::Kind::x87_status})) read(registers_.x87_status, [] { return "x87 status"; });
    }
    for (const MemoryAccess& access : step.accesses) {
        for (u32 i = 0; access.read && i < access.size; ++i)
            read(writer_of(access.address + i), [&] { return fmt::format("[{:#x}]", access.address); });
    }
}

void Dataflow::follow_writes(const Step& step, const Cpu& after) {
    const lifter::RegisterEffect effect = register_effect_of(step);
    for_each_bit(effect.writes, [&](int byte) {
        const auto member = general_registers[byte / 4].member;
        const bool has_changed = step.before.*member != after.*member;
        if (has_changed || (effect.overwrites >> byte & 1) != 0) registers_.bytes[byte] = last_step();
    });
    for_each_bit(step.footprint->flags_written, [&](int bit) { registers_.flags.at(bit) = last_step(); });
    if (step.footprint->uses_fpu) follow_x87_writes(step, after.fpu);
    for (const MemoryAccess& access : step.accesses) {
        if (!access.written) continue;
        for (Address byte = access.address; byte != access.address + access.size; ++byte)
            pages_[byte / page_size][byte % page_size] = last_step();
    }
}

void Dataflow::follow_x87_writes(const Step& step, const x87::State& after) {
    const Instruction& instruction = *step.footprint->instruction;
    const x87::State& before = step.before.fpu;
    const lifter::X87Form* form = x87_form(instruction);
    if (form == nullptr) {
        return for_each_bit(mmx_operands(instruction, ZYDIS_OPERAND_ACTION_MASK_WRITE),
                            [&](int number) { registers_.x87[number] = last_step(); });
    }
    const unsigned slot = before.physical(x87_register(instruction).value_or(0));
    if (form->method == "xch") return std::swap(registers_.x87[before.top()], registers_.x87[slot]);

    using enum lifter::X87Form::Operands;
    if (form->operands == real_arithmetic || form->operands == integer_arithmetic)
        registers_.x87[instruction.info.opcode == 0xd8 ? before.top() : slot] = last_step();
    for (unsigned n = 0; n < 8; ++n) {
        if (before.registers[n] != after.registers[n] || ((before.occupied ^ after.occupied) >> n & 1) != 0)
            registers_.x87[n] = last_step();
    }
    if (before.control != after.control || form->operands == word_in) registers_.x87_control = last_step();
    if (((before.status ^ after.status) & ~x87::status::top) != 0 || form->method.starts_with("compare"))
        registers_.x87_status = last_step();
}

Dataflow::StepNumber Dataflow::writer_of(Address byte) const {
    const auto page = pages_.find(byte / page_size);
    return page == pages_.end() ? 0 : page->second[byte % page_size];
}

Dataflow::StepNumber Dataflow::writer_of(Place place, const Cpu& oracle, const Cpu& port) const {
    using enum Place::Kind;
    switch (place.kind) {
    case general: {
        const auto member = general_registers[place.index].member;
        return registers_.bytes.at(4 * place.index + std::countr_zero(oracle.*member ^ port.*member) / 8);
    }
    case flag: return place.index > eflags::of ? 0 : registers_.flags[std::countr_zero(place.index)];
    case x87_control: return registers_.x87_control;
    case x87_status: return registers_.x87_status;
    case x87_tags: return registers_.x87.at(std::countr_zero<u8>(oracle.fpu.occupied ^ port.fpu.occupied));
    case x87_register: return registers_.x87[place.index];
    case call: return place.index < stub_calls_.size() ? stub_calls_[place.index] : 0;
    case memory: return writer_of(place.index);
    default: return 0;
    }
}

std::set<Dataflow::StepNumber> Dataflow::behind(StepNumber step) const {
    std::vector<bool> is_needed(step + 1);
    is_needed[step] = true;
    std::set<Address> instructions;
    std::set<StepNumber> found;
    for (; step != 0; --step) {
        if (!is_needed[step]) continue;
        if (instructions.insert(steps_[step].address).second) found.insert(step);
        const std::size_t end = step == last_step() ? sources_.size() : steps_[step + 1].first_source;
        for (std::size_t i = steps_[step].first_source; i != end; ++i) is_needed[sources_[i]] = true;
    }
    return found;
}

} // namespace podlift::harness
