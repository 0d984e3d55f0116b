#include "harness/tools/cycles/operation.hpp"

#include <algorithm>

#include "lifter/isa/x87_forms.hpp"

namespace podlift::harness::cycles {
namespace {

using lifter::Instruction;

constexpr RegisterSet eax = 1 << 0, esp = 1 << 4, general_registers = 0xff;

RegisterSet set_of(ZydisRegister reg) {
    if (ZydisRegisterGetClass(reg) == ZYDIS_REGCLASS_MMX) return 0x100 << ZydisRegisterGetId(reg);
    const ZydisRegister whole = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LEGACY_32, reg);
    return ZydisRegisterGetClass(whole) == ZYDIS_REGCLASS_GPR32 ? 1 << ZydisRegisterGetId(whole) : 0;
}

bool has_memory_operand(const Instruction& instruction) {
    return std::ranges::count(instruction.visible(), ZYDIS_OPERAND_TYPE_MEMORY, &ZydisDecodedOperand::type) != 0;
}

bool exists_on(const ProcessorTiming& processor, const Instruction& instruction) {
    if (!instruction.is_supported()) return false;
    switch (instruction.info.meta.isa_set) {
    case ZYDIS_ISA_SET_CMOV:
    case ZYDIS_ISA_SET_FCMOV:
    case ZYDIS_ISA_SET_PPRO:
    case ZYDIS_ISA_SET_FAT_NOP: return false;
    case ZYDIS_ISA_SET_RDPMC:
    case ZYDIS_ISA_SET_PENTIUMMMX: return processor.has_mmx;
    default: break;
    }
    const lifter::X87Form* form = lifter::x87_form(instruction);
    if (instruction.is_x87()) return form != nullptr && form->operands != lifter::X87Form::Operands::flags_compare;
    return instruction.mnemonic() != ZYDIS_MNEMONIC_NOP || instruction.info.opcode_map == ZYDIS_OPCODE_MAP_DEFAULT;
}

void describe_registers(const Instruction& instruction, Operation& operation) {
    for (const ZydisDecodedOperand& operand : instruction.operands) {
        const RegisterSet ignored = operand.visibility == ZYDIS_OPERAND_VISIBILITY_HIDDEN ? esp : 0;
        if (operand.type == ZYDIS_OPERAND_TYPE_MEMORY) {
            const RegisterSet registers = set_of(operand.mem.base) | set_of(operand.mem.index);
            operation.address_registers |= registers;
            operation.reads |= registers & ~ignored;
        } else if (operand.type == ZYDIS_OPERAND_TYPE_REGISTER) {
            const RegisterSet registers = set_of(operand.reg.value) & ~ignored;
            if ((operand.actions & ZYDIS_OPERAND_ACTION_MASK_READ) != 0) operation.reads |= registers;
            if ((operand.actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) != 0) operation.writes |= registers;
        }
    }
    const ZydisMnemonic mnemonic = instruction.mnemonic();
    if (mnemonic == ZYDIS_MNEMONIC_XLAT) operation.address_registers |= eax;
    if (mnemonic == ZYDIS_MNEMONIC_RET && !instruction.visible().empty()) operation.writes |= esp;
    if (mnemonic == ZYDIS_MNEMONIC_PUSH || mnemonic == ZYDIS_MNEMONIC_CALL) operation.stack = StackUse::push;
    if (mnemonic == ZYDIS_MNEMONIC_POP) operation.stack = StackUse::pop;

    const bool short_store = mnemonic == ZYDIS_MNEMONIC_MOV && (instruction.info.opcode & 0xfe) == 0xa2;
    operation.claims = operation.writes | (short_store ? eax : 0);
    operation.uses = operation.reads | operation.writes;
}

Transfer transfer_of(const Instruction& instruction) {
    switch (instruction.flow()) {
    case lifter::Flow::branch:
        return (instruction.info.opcode & 0xf0) == 0xe0 ? Transfer::counted : Transfer::conditional;
    case lifter::Flow::jump: return Transfer::jump;
    case lifter::Flow::call: return Transfer::call;
    case lifter::Flow::ret: return Transfer::ret;
    default: return Transfer::none;
    }
}

u8 element_size_of(const Instruction& instruction) {
    const auto memory = std::ranges::find(instruction.operands, ZYDIS_OPERAND_TYPE_MEMORY, &ZydisDecodedOperand::type);
    if (memory == instruction.operands.end()) return 4;
    const unsigned bytes = memory->size / 8;
    if (bytes == 8 || bytes == 10) return 8;
    return bytes == 1 || bytes == 2 ? bytes : 4;
}

StackEffect stack_effect_of(const Instruction& instruction, const lifter::X87Form& form, X87Role role) {
    StackEffect effect{.reads = static_cast<u8>((1U << form.reads) - 1), .growth = form.own_growth, .pops = form.pops};
    if (instruction.mnemonic() == ZYDIS_MNEMONIC_FINCSTP) effect.growth = -1;
    if (instruction.mnemonic() == ZYDIS_MNEMONIC_FDECSTP) effect.growth = 1;
    const auto index = lifter::x87_register(instruction);
    const u8 named = index ? 1U << *index : 0;
    if (role == X87Role::exchange) return {.writes = named};
    if (role == X87Role::copy) {
        effect.writes = named;
        return effect;
    }
    if (form.reads != 0 || form.own_growth != 0) effect.reads |= named;
    if (role == X87Role::control || role == X87Role::store) return effect;

    const bool into_named = index && (instruction.info.opcode == 0xdc || instruction.info.opcode == 0xde);
    const bool two_results = form.reads != 0 && form.own_growth > 0;
    effect.writes = into_named ? named : two_results ? 0b11 : 0b1;
    return effect;
}

// Each of these gives the pairing class, or nothing if the tables lack the instruction.
std::optional<Pairing> time_integer(const Instruction& instruction, Operation& operation) {
    const IntegerTiming* timing = integer_timing(instruction);
    if (timing == nullptr) return std::nullopt;
    const Clocks clocks = has_memory_operand(instruction) ? timing->on_memory : timing->on_register;
    operation.clocks = clocks.middle();
    operation.estimated = clocks.is_range();
    operation.per_repeat = timing->per_repeat;
    if (timing->when_mispredicted != 0) operation.own_misprediction = timing->when_mispredicted - operation.clocks;
    operation.is_integer_multiply =
        instruction.mnemonic() == ZYDIS_MNEMONIC_MUL || instruction.mnemonic() == ZYDIS_MNEMONIC_IMUL;
    return timing->pairing;
}

std::optional<Pairing> time_x87(const Instruction& instruction, Operation& operation) {
    const X87Timing* timing = x87_timing(instruction);
    if (timing == nullptr) return std::nullopt;
    operation.unit = Unit::x87;
    operation.x87 = timing;
    operation.clocks = timing->latency.middle() - timing->integer_overlap - timing->head_start;
    operation.estimated = timing->latency.is_range();
    operation.x87_stack = stack_effect_of(instruction, *lifter::x87_form(instruction), timing->role);
    return timing->pairs_with_fxch ? Pairing::u_only : operation.is_fxch() ? Pairing::either : Pairing::never;
}

std::optional<Pairing> time_mmx(const Instruction& instruction, Operation& operation) {
    const MmxTiming* timing = mmx_timing(instruction);
    if (timing == nullptr) return std::nullopt;
    operation.unit = Unit::mmx;
    operation.mmx = timing;
    operation.clocks = 1;
    operation.mmx_transfer = has_memory_operand(instruction) || (operation.uses & general_registers) != 0;
    operation.mmx_store = operation.mmx_transfer && (operation.writes & ~general_registers) == 0;
    return operation.mmx_transfer ? Pairing::u_only : timing->pairing;
}

// The first reason found is the one that is reported.
void restrict_pairing(Operation& operation, Pairing pairing, Alone as_first, Alone as_second) {
    const bool leads = pairing == Pairing::either || pairing == Pairing::u_only;
    const bool follows = pairing == Pairing::either || pairing == Pairing::v_only;
    if (!leads && !operation.cannot_lead) operation.cannot_lead = as_first;
    if (!follows && !operation.cannot_follow) operation.cannot_follow = as_second;
}

void describe_encoding(const Instruction& instruction, const ProcessorTiming& processor, Operation& operation) {
    const auto& raw = instruction.info.raw;
    if (raw.disp.size != 0 && raw.imm[0].size != 0) {
        restrict_pairing(operation, processor.displacement_and_immediate, Alone::displacement_and_immediate,
                         Alone::next_displacement_and_immediate);
    }
    for (const auto& prefix : std::span(raw.prefixes, raw.prefix_count)) {
        const bool changes_size = prefix.value == 0x66 || prefix.value == 0x67;
        operation.prefix_clocks += changes_size && !operation.has_size_prefix ? processor.size_prefix_clocks : 1;
        operation.has_size_prefix |= changes_size;
        restrict_pairing(operation, changes_size ? processor.size_prefix : Pairing::u_only, Alone::never_pairs,
                         Alone::next_prefixed);
    }
    if (instruction.info.opcode_map == ZYDIS_OPCODE_MAP_0F && operation.transfer != Transfer::conditional) {
        operation.escape_clocks = processor.escape_clocks;
    }
}

// It takes no time and pairs with nothing, but the x87's values must keep their places.
Operation untimed(const Instruction& instruction, Untimed why) {
    Operation operation{.address = instruction.address, .length = instruction.info.length, .untimed = why};
    restrict_pairing(operation, Pairing::never, Alone::never_pairs, Alone::next_never_pairs);
    if (const lifter::X87Form* form = lifter::x87_form(instruction)) operation.x87_stack.growth = form->growth();
    return operation;
}

} // namespace

Operation describe(const Instruction& instruction, Processor processor) {
    const ProcessorTiming timing = timing_of(processor);
    if (!exists_on(timing, instruction)) return untimed(instruction, Untimed::not_on_processor);

    Operation operation{.address = instruction.address, .length = instruction.info.length};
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

std::optional<Alone> pairing_obstacle(const Operation& first, const Operation& second) {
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
