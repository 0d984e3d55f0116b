#include "harness/inputs/automatic/step.hpp"

#include <algorithm>
#include <bit>

#include "lifter/isa/register_effect.hpp"
#include "lifter/isa/x87_forms.hpp"

namespace podlift::harness::automatic {
namespace {

using lifter::Instruction;
using enum Step::Action;

Operand operand_of(const Instruction& instruction, const ZydisDecodedOperand& decoded) {
    Operand operand{.size = decoded.size / 8U,
                    .is_read = (decoded.actions & ZYDIS_OPERAND_ACTION_MASK_READ) != 0,
                    .is_written = (decoded.actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) != 0};
    if (decoded.type == ZYDIS_OPERAND_TYPE_IMMEDIATE) {
        operand.kind = Operand::Kind::immediate;
        operand.value = static_cast<u32>(decoded.imm.value.u);
    } else if (decoded.type == ZYDIS_OPERAND_TYPE_MEMORY) {
        if (is_accessed(instruction, decoded)) operand.kind = Operand::Kind::memory;
        operand.formula.emplace(instruction, decoded);
        operand.value = static_cast<u32>(decoded.mem.disp.value);
        operand.base = RegisterPart::of(decoded.mem.base);
        operand.index = RegisterPart::of(decoded.mem.index);
        operand.index_shift = decoded.mem.scale == 0 ? 0 : std::countr_zero(decoded.mem.scale);
    } else if (decoded.type == ZYDIS_OPERAND_TYPE_REGISTER && lifter::bytes_of(decoded.reg.value) != 0) {
        operand.kind = Operand::Kind::general;
        operand.part = RegisterPart::of(decoded.reg.value);
    }
    return operand;
}

bool is_padding(const Instruction& lea) {
    const ZydisDecodedOperandMem& address = lea.operands[1].mem;
    return address.base == lea.operands[0].reg.value && address.index == ZYDIS_REGISTER_NONE && address.disp.value == 0;
}

Step::Action action_of(const Instruction& instruction) {
    const bool reads_nothing = lifter::register_effect(instruction).reads == 0 && instruction.operands.size() > 1 &&
                               instruction.operands[0].type == ZYDIS_OPERAND_TYPE_REGISTER &&
                               instruction.operands[1].type == ZYDIS_OPERAND_TYPE_REGISTER;
    switch (instruction.mnemonic()) {
    case ZYDIS_MNEMONIC_NOP: return nothing;
    case ZYDIS_MNEMONIC_MOV:
    case ZYDIS_MNEMONIC_MOVZX:
    case ZYDIS_MNEMONIC_MOVSX:
    case ZYDIS_MNEMONIC_PUSH:
    case ZYDIS_MNEMONIC_POP: return move;
    case ZYDIS_MNEMONIC_XCHG: return exchange;
    case ZYDIS_MNEMONIC_LEA: return is_padding(instruction) ? nothing : load_address;
    case ZYDIS_MNEMONIC_ADD:
    case ZYDIS_MNEMONIC_ADC: return add;
    case ZYDIS_MNEMONIC_SUB:
    case ZYDIS_MNEMONIC_SBB: return reads_nothing ? clear : subtract;
    case ZYDIS_MNEMONIC_NEG:
    case ZYDIS_MNEMONIC_NOT: return negate;
    case ZYDIS_MNEMONIC_INC:
    case ZYDIS_MNEMONIC_DEC: return count;
    case ZYDIS_MNEMONIC_CMP: return compare;
    case ZYDIS_MNEMONIC_TEST: return test;
    case ZYDIS_MNEMONIC_AND: return mask;
    case ZYDIS_MNEMONIC_OR: return combine;
    case ZYDIS_MNEMONIC_XOR: return reads_nothing ? clear : combine;
    case ZYDIS_MNEMONIC_SHL: return shift_left;
    case ZYDIS_MNEMONIC_SHR:
    case ZYDIS_MNEMONIC_SAR: return shift_right;
    case ZYDIS_MNEMONIC_DIV:
    case ZYDIS_MNEMONIC_IDIV: return divide;
    case ZYDIS_MNEMONIC_PUSHAD: return push_all;
    case ZYDIS_MNEMONIC_POPAD: return pop_all;
    case ZYDIS_MNEMONIC_LEAVE: return leave;
    case ZYDIS_MNEMONIC_ENTER: return nothing;
    default: break;
    }
    switch (instruction.info.meta.category) {
    case ZYDIS_CATEGORY_CMOV: return conditional_move;
    case ZYDIS_CATEGORY_SETCC: return set;
    case ZYDIS_CATEGORY_STRINGOP: return string;
    case ZYDIS_CATEGORY_COND_BR: return instruction.info.opcode >= 0xe0 ? counted_branch : branch;
    case ZYDIS_CATEGORY_UNCOND_BR:
    case ZYDIS_CATEGORY_CALL:
    case ZYDIS_CATEGORY_RET: return transfer;
    default: return mix;
    }
}

} // namespace

Step::Step(const Environment& environment, Address address, const std::optional<Instruction>& instruction) {
    if (environment.stubs.contains(address)) action = stub;
    if (action == stub || !instruction || !instruction->is_supported() || instruction->is_far()) return;
    action = action_of(*instruction);
    next = instruction->next();
    if (action == nothing) return;
    condition = instruction->info.opcode & 0xf;
    const ZydisAccessedFlags* const flags = instruction->info.cpu_flags;
    sets_flags = flags != nullptr && (flags->modified & eflags::arithmetic) != 0;
    is_jump = instruction->flow() == lifter::Flow::jump;
    is_repeated = instruction->is_repeated();
    stops_early = action == string && sets_flags;
    repeats_while_equal = (instruction->info.attributes & ZYDIS_ATTRIB_HAS_REPE) != 0;

    for (const ZydisDecodedOperand& decoded : instruction->operands) {
        const Operand operand = operand_of(*instruction, decoded);
        const bool is_hidden = decoded.visibility == ZYDIS_OPERAND_VISIBILITY_HIDDEN;
        const bool is_stack_pointer = operand.kind == Operand::Kind::general && operand.part.number == 4;
        if (!is_hidden || (operand.kind != Operand::Kind::other && !is_stack_pointer)) operands.push_back(operand);
    }
    if (instruction->mnemonic() == ZYDIS_MNEMONIC_PUSH) std::ranges::reverse(operands);
    if (instruction->flow() == lifter::Flow::ret) operands.erase(operands.begin(), operands.end() - 1);
    if (action == string) operands.resize(2);

    const lifter::X87Form* const form = lifter::x87_form(*instruction);
    if (form == nullptr && !instruction->is_mmx()) return;
    action = mix;
    operands.push_back({.kind = Operand::Kind::fpu, .is_read = true, .is_written = true});
    loses_x87_depth = form == nullptr || form->needs != lifter::X87Form::Needs::nothing;
    if (form == nullptr) return;
    using enum lifter::X87Form::Operands;
    is_x87 = true;
    reads_real = form->operands == real || form->operands == real_arithmetic;
    const auto named = lifter::x87_register(*instruction);
    const bool only_stores =
        instruction->mnemonic() == ZYDIS_MNEMONIC_FST || instruction->mnemonic() == ZYDIS_MNEMONIC_FSTP;
    x87_reads = std::max(form->reads, named && !only_stores ? static_cast<int>(*named) + 1 : 0);
    x87_growth = form->growth();
}

} // namespace podlift::harness::automatic
