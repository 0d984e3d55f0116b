#include "harness/inputs/automatic/taint_rule.hpp"

#include <algorithm>
#include <bit>

#include "lifter/isa/x87_forms.hpp"

namespace podlift::harness::automatic {
namespace {

using lifter::Category;
using lifter::Operation;
using enum TaintRule::Action;

TaintOperand operand_of(const Operation& instruction, const lifter::Operand& decoded) {
    TaintOperand operand{.size = decoded.size(), .is_read = decoded.is_read, .is_written = decoded.is_written};
    if (decoded.is_immediate()) {
        operand.kind = TaintOperand::Kind::immediate;
        operand.value = decoded.value;
    } else if (decoded.is_memory()) {
        if (decoded.is_accessed) operand.kind = TaintOperand::Kind::memory;
        operand.formula.emplace(instruction, decoded);
        operand.value = decoded.memory.displacement;
        operand.base = RegisterPart::of(decoded.memory.base);
        operand.index = RegisterPart::of(decoded.memory.index);
        operand.index_shift = decoded.memory.scale == 0 ? 0 : std::countr_zero(decoded.memory.scale);
    } else if (decoded.reg.is_general()) {
        operand.kind = TaintOperand::Kind::general;
        operand.part = RegisterPart::of(decoded.reg);
    }
    return operand;
}

TaintRule::Action action_of(const Operation& instruction) {
    const bool reads_nothing = instruction.ignores_its_operands();
    switch (instruction.kind) {
    case lifter::Kind::nop: return nothing;
    case lifter::Kind::mov:
    case lifter::Kind::movzx:
    case lifter::Kind::movsx:
    case lifter::Kind::push:
    case lifter::Kind::pop: return move;
    case lifter::Kind::xchg: return exchange;
    case lifter::Kind::lea: return instruction.is_padding() ? nothing : load_address;
    case lifter::Kind::add:
    case lifter::Kind::adc: return add;
    case lifter::Kind::sub:
    case lifter::Kind::sbb: return reads_nothing ? clear : subtract;
    case lifter::Kind::neg:
    case lifter::Kind::not_: return negate;
    case lifter::Kind::inc:
    case lifter::Kind::dec: return count;
    case lifter::Kind::cmp: return compare;
    case lifter::Kind::test: return test;
    case lifter::Kind::and_: return mask;
    case lifter::Kind::or_: return combine;
    case lifter::Kind::xor_: return reads_nothing ? clear : combine;
    case lifter::Kind::shl: return shift_left;
    case lifter::Kind::shr:
    case lifter::Kind::sar: return shift_right;
    case lifter::Kind::div:
    case lifter::Kind::idiv: return divide;
    case lifter::Kind::pushad: return push_all;
    case lifter::Kind::popad: return pop_all;
    case lifter::Kind::leave: return leave;
    case lifter::Kind::enter: return nothing;
    case lifter::Kind::cmovcc: return conditional_move;
    case lifter::Kind::setcc: return set;
    default: break;
    }
    switch (instruction.category) {
    case Category::string: return string;
    case Category::branch: return instruction.is_counted_branch() ? counted_branch : branch;
    case Category::jump:
    case Category::call:
    case Category::ret: return transfer;
    default: return mix;
    }
}

} // namespace

TaintRule::TaintRule(const Environment& environment, Address address, const std::optional<Operation>& instruction) {
    if (environment.stubs.contains(address)) action = stub;
    if (action == stub || !instruction || !instruction->is_supported() || instruction->is_far) return;
    action = action_of(*instruction);
    next = instruction->next();
    if (action == nothing) return;
    condition = instruction->condition;
    sets_flags = (instruction->listed_flags.computed & eflags::arithmetic) != 0;
    is_jump = instruction->flow() == lifter::Flow::jump;
    is_repeated = instruction->is_repeated();
    stops_early = action == string && sets_flags;
    repeats_while_equal = instruction->has(lifter::Prefix::repe);

    for (const lifter::Operand& decoded : instruction->operands) {
        const TaintOperand operand = operand_of(*instruction, decoded);
        const bool is_stack_pointer = decoded.reg.whole() == lifter::reg::esp;
        if (!decoded.is_hidden() || (operand.kind != TaintOperand::Kind::other && !is_stack_pointer))
            operands.push_back(operand);
    }
    if (instruction->kind == lifter::Kind::push) std::ranges::reverse(operands);
    if (instruction->flow() == lifter::Flow::ret) operands.erase(operands.begin(), operands.end() - 1);
    if (action == string) operands.resize(2);

    const lifter::X87Form* const form = lifter::x87_form(*instruction);
    if (form == nullptr && !instruction->is_mmx()) return;
    action = mix;
    operands.push_back({.kind = TaintOperand::Kind::fpu, .is_read = true, .is_written = true});
    loses_x87_depth = form == nullptr || form->needs != lifter::X87Form::Needs::nothing;
    if (form == nullptr) return;
    using enum lifter::X87Form::Operands;
    is_x87 = true;
    reads_real = form->operands == real || form->operands == real_arithmetic;
    const auto named = lifter::x87_register(*instruction);
    const bool only_stores = instruction->kind == lifter::Kind::fst || instruction->kind == lifter::Kind::fstp;
    x87_reads = std::max(form->reads, named && !only_stores ? static_cast<int>(*named) + 1 : 0);
    x87_growth = form->growth();
}

} // namespace podlift::harness::automatic
