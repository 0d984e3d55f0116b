#include "harness/tools/cycles/operation.hpp"

#include <algorithm>

#include "lifter/isa/x87_forms.hpp"

namespace podlift::harness::cycles {
namespace {

using lifter::Kind;
using lifter::Operation;

constexpr RegisterSet set_of(lifter::Register reg) {
    if (reg.is_mmx()) return 0x100 << reg.number;
    return reg.is_general() ? 1 << reg.number : 0;
}

constexpr RegisterSet eax = set_of(lifter::reg::eax), esp = set_of(lifter::reg::esp), general_registers = 0xff;

bool exists_on(const ProcessorTiming& processor, const Operation& instruction) {
    if (!instruction.is_supported() || instruction.set == lifter::InstructionSet::pentium_pro) return false;
    if (instruction.is_mmx() || instruction.kind == Kind::rdpmc) return processor.has_mmx;
    const lifter::X87Form* form = lifter::x87_form(instruction);
    if (instruction.is_x87()) return form != nullptr && form->operands != lifter::X87Form::Operands::flags_compare;
    return instruction.kind != Kind::nop || instruction.encoding.map == lifter::Encoding::Map::one_byte;
}

void describe_registers(const Operation& instruction, TimedOperation& operation) {
    for (const lifter::Operand& operand : instruction.operands) {
        const RegisterSet ignored = operand.is_hidden() ? esp : 0;
        if (operand.is_memory()) {
            const RegisterSet registers = set_of(operand.memory.base) | set_of(operand.memory.index);
            operation.address_registers |= registers;
            operation.reads |= registers & ~ignored;
        } else if (operand.is_register()) {
            const RegisterSet registers = set_of(operand.reg) & ~ignored;
            if (operand.is_read) operation.reads |= registers;
            if (operand.is_written) operation.writes |= registers;
        }
    }
    const Kind kind = instruction.kind;
    if (kind == Kind::xlat) operation.address_registers |= eax;
    if (kind == Kind::ret && !instruction.visible().empty()) operation.writes |= esp;
    if (kind == Kind::push || kind == Kind::call) operation.stack = StackUse::push;
    if (kind == Kind::pop) operation.stack = StackUse::pop;

    const bool short_store = kind == Kind::mov && (instruction.encoding.opcode & 0xfe) == 0xa2;
    operation.claims = operation.writes | (short_store ? eax : 0);
    operation.uses = operation.reads | operation.writes;
}

Transfer transfer_of(const Operation& instruction) {
    switch (instruction.flow()) {
    case lifter::Flow::branch: return instruction.is_counted_branch() ? Transfer::counted : Transfer::conditional;
    case lifter::Flow::jump: return Transfer::jump;
    case lifter::Flow::call: return Transfer::call;
    case lifter::Flow::ret: return Transfer::ret;
    default: return Transfer::none;
    }
}

u8 element_size_of(const Operation& instruction) {
    const auto memory = std::ranges::find_if(instruction.operands, &lifter::Operand::is_memory);
    if (memory == instruction.operands.end()) return 4;
    const unsigned bytes = memory->size();
    if (bytes == 8 || bytes == 10) return 8;
    return bytes == 1 || bytes == 2 ? bytes : 4;
}

StackEffect stack_effect_of(const Operation& instruction, const lifter::X87Form& form, X87Role role) {
    StackEffect effect{.reads = static_cast<u8>((1U << form.reads) - 1), .growth = form.own_growth, .pops = form.pops};
    if (instruction.kind == Kind::fincstp) effect.growth = -1;
    if (instruction.kind == Kind::fdecstp) effect.growth = 1;
    const auto index = lifter::x87_register(instruction);
    const u8 named = index ? 1U << *index : 0;
    if (role == X87Role::exchange) return {.writes = named};
    if (role == X87Role::copy) {
        effect.writes = named;
        return effect;
    }
    if (form.reads != 0 || form.own_growth != 0) effect.reads |= named;
    if (role == X87Role::control || role == X87Role::store) return effect;

    const bool into_named = index && instruction.computes_into_named_register();
    const bool two_results = form.reads != 0 && form.own_growth > 0;
    effect.writes = into_named ? named : two_results ? 0b11 : 0b1;
    return effect;
}

// Each of these gives the pairing class, or nothing if the tables lack the instruction.
std::optional<Pairing> time_integer(const Operation& instruction, TimedOperation& operation) {
    const IntegerTiming* timing = integer_timing(instruction);
    if (timing == nullptr) return std::nullopt;
    const Clocks clocks = instruction.visible_memory() != nullptr ? timing->on_memory : timing->on_register;
    operation.clocks = clocks.middle();
    operation.estimated = clocks.is_range();
    operation.per_repeat = timing->per_repeat;
    if (timing->when_mispredicted != 0) operation.own_misprediction = timing->when_mispredicted - operation.clocks;
    operation.is_integer_multiply = instruction.kind == Kind::mul || instruction.kind == Kind::imul;
    return timing->pairing;
}

std::optional<Pairing> time_x87(const Operation& instruction, TimedOperation& operation) {
    const X87Timing* timing = x87_timing(instruction);
    if (timing == nullptr) return std::nullopt;
    operation.unit = Unit::x87;
    operation.x87 = timing;
    operation.clocks = timing->latency.middle() - timing->integer_overlap - timing->head_start;
    operation.estimated = timing->latency.is_range();
    operation.x87_stack = stack_effect_of(instruction, *lifter::x87_form(instruction), timing->role);
    return timing->pairs_with_fxch ? Pairing::u_only : operation.is_fxch() ? Pairing::either : Pairing::never;
}

std::optional<Pairing> time_mmx(const Operation& instruction, TimedOperation& operation) {
    const MmxTiming* timing = mmx_timing(instruction);
    if (timing == nullptr) return std::nullopt;
    operation.unit = Unit::mmx;
    operation.mmx = timing;
    operation.clocks = 1;
    operation.mmx_transfer = instruction.visible_memory() != nullptr || (operation.uses & general_registers) != 0;
    operation.mmx_store = operation.mmx_transfer && (operation.writes & ~general_registers) == 0;
    return operation.mmx_transfer ? Pairing::u_only : timing->pairing;
}

// The first reason found is the one that is reported.
void restrict_pairing(TimedOperation& operation, Pairing pairing, Alone as_first, Alone as_second) {
    const bool leads = pairing == Pairing::either || pairing == Pairing::u_only;
    const bool follows = pairing == Pairing::either || pairing == Pairing::v_only;
    if (!leads && !operation.cannot_lead) operation.cannot_lead = as_first;
    if (!follows && !operation.cannot_follow) operation.cannot_follow = as_second;
}

void describe_encoding(const Operation& instruction, const ProcessorTiming& processor, TimedOperation& operation) {
    const lifter::Encoding& encoding = instruction.encoding;
    if (encoding.displacement.bits != 0 && encoding.immediates[0].bits != 0) {
        restrict_pairing(operation, processor.displacement_and_immediate, Alone::displacement_and_immediate,
                         Alone::next_displacement_and_immediate);
    }
    for (const u8 prefix : instruction.bytes().first(encoding.prefix_count)) {
        const bool changes_size = prefix == 0x66 || prefix == 0x67;
        operation.prefix_clocks += changes_size && !operation.has_size_prefix ? processor.size_prefix_clocks : 1;
        operation.has_size_prefix |= changes_size;
        restrict_pairing(operation, changes_size ? processor.size_prefix : Pairing::u_only, Alone::never_pairs,
                         Alone::next_prefixed);
    }
    if (instruction.encoding.map == lifter::Encoding::Map::two_byte && operation.transfer != Transfer::conditional) {
        operation.escape_clocks = processor.escape_clocks;
    }
}

// It takes no time and pairs with nothing, but the x87's values must keep their places.
TimedOperation untimed(const Operation& instruction, Untimed why) {
    TimedOperation operation{.address = instruction.address, .length = instruction.length, .untimed = why};
    restrict_pairing(operation, Pairing::never, Alone::never_pairs, Alone::next_never_pairs);
    if (const lifter::X87Form* form = lifter::x87_form(instruction)) operation.x87_stack.growth = form->growth();
    return operation;
}

} // namespace

TimedOperation describe(const Operation& instruction, Processor processor) {
    const ProcessorTiming timing = timing_of(processor);
    if (!exists_on(timing, instruction)) return untimed(instruction, Untimed::not_on_processor);

    TimedOperation operation{.address = instruction.address, .length = instruction.length};
    operation.element_size = element_size_of(instruction);
    operation.transfer = transfer_of(instruction);
    operation.is_direct = instruction.direct_target().has_value();
    describe_registers(instruction, operation);

    const auto time = instruction.is_x87() ? time_x87 : instruction.is_mmx() ? time_mmx : time_integer;
    const std::optional<Pairing> pairing = time(instruction, operation);
    if (!pairing) return untimed(instruction, Untimed::no_published_timing);
    if (operation.is_fxch()) operation.cannot_lead = Alone::never_pairs;
    restrict_pairing(operation, *pairing, pairing == Pairing::v_only ? Alone::branch : Alone::never_pairs,
                     pairing == Pairing::u_only ? Alone::next_u_only : Alone::next_never_pairs);
    describe_encoding(instruction, timing, operation);
    return operation;
}

std::optional<Alone> pairing_obstacle(const TimedOperation& first, const TimedOperation& second) {
    if (first.cannot_lead) return first.cannot_lead;
    if (first.unit == Unit::x87) return second.is_fxch() ? second.cannot_follow : Alone::x87;
    if (second.unit == Unit::x87) return Alone::next_x87;
    if (second.cannot_follow) return second.cannot_follow;
    if (first.mmx_transfer && second.unit != Unit::mmx) return Alone::mmx_transfer;

    // Two pushes, or two pops, share one adjustment of esp.
    const bool same_way = first.stack == second.stack;
    const RegisterSet written = first.claims | (first.stack != StackUse::none ? esp : 0);
    const bool second_moves_esp = second.stack != StackUse::none && (!same_way || (first.claims & esp) != 0);
    if ((written & (second.uses | (second_moves_esp ? esp : 0))) != 0) return Alone::contention;

    const bool both_mmx = first.mmx != nullptr && second.mmx != nullptr;
    if (both_mmx && first.mmx->unit == second.mmx->unit && first.mmx->unit != MmxUnit::adder) return Alone::mmx_unit;
    return std::nullopt;
}

} // namespace podlift::harness::cycles
