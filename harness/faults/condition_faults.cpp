#include <fmt/format.h>

#include "harness/faults/operand_value.hpp"
#include "lifter/isa/flag_effect.hpp"

namespace podlift::harness {
namespace {

using lifter::Condition;
using lifter::Kind;
using lifter::Operation;

constexpr const char* condition_names[] = {"o", "no", "b", "ae", "e", "ne", "be", "a",
                                           "s", "ns", "p", "np", "l", "ge", "le", "g"};

// Not after a comparison on the x87, nor one of values that cannot be negative.
bool has_signedness(const KnownBits& known, const Operation& instruction) {
    const Operation* setter = known.predecessor(instruction);
    while (setter != nullptr && (flag_effect(*setter).defines & eflags::zf) == 0) setter = known.predecessor(*setter);
    if (setter == nullptr) return true;
    if (setter->kind == Kind::cmp) return known.may_be_negative(*setter, 0) || known.may_be_negative(*setter, 1);
    return !setter->is_x87() && setter->kind != Kind::sahf;
}

bool is_same(const lifter::Operand& a, const lifter::Operand& b) {
    return a.type == b.type && a.reg == b.reg && a.value == b.value && a.memory == b.memory;
}

// `cmp a, b` and then, on some condition, `mov a, b`: when the two are equal, either way gives the same.
bool picks_an_extreme(const lifter::Program& program, const KnownBits& known, const Operation& instruction) {
    const Operation* const compare = known.predecessor(instruction);
    if (compare == nullptr || compare->kind != Kind::cmp) return false;
    const Operation* move = &instruction;
    if (instruction.kind != Kind::cmovcc) {
        const lifter::Site* const skipped = program.find(instruction.next());
        if (skipped == nullptr || !skipped->instruction || skipped->patched_immediate) return false;
        move = &*skipped->instruction;
        if (move->kind != Kind::mov || instruction.direct_target() != move->next()) return false;
    }
    const auto are = [&](std::size_t first, std::size_t second) {
        return is_same(compare->operands[first], move->operands[0]) &&
               is_same(compare->operands[second], move->operands[1]);
    };
    return !program.sites.at(compare->address).patched_immediate &&
           move->operands[0].bits == compare->operands[0].bits && (are(0, 1) || are(1, 0));
}

void make_flags_give(bool wanted, Condition code, Flags& flags) {
    for (unsigned bits = 0; holds(code, flags) != wanted; ++bits) {
        flags.cf = flags.zf = flags.sf = flags.pf = (bits & 1) != 0;
        flags.of = (bits & 2) != 0;
    }
}

// Memory is changed rather than a register, which might also give its address.
void make_operands_give(bool wanted, Condition code, const ImpliedFlags& implied, TamperedState& state) {
    const Operation& setter = *implied.setter;
    const bool changes_second = implied.memory && !setter.operands[0].is_memory();
    const OperandValue changed(setter, changes_second ? 1 : 0);
    const u32 other = setter.visible().size() < 2 || (!implied.memory && setter.visible_memory() != nullptr)
                          ? 0
                          : OperandValue(setter, changes_second ? 0 : 1).read(state);
    const u32 sign = sign_bit(setter.operands[0]);
    for (const u32 value : {other, other + 1, other - 1, 0U, ~0U, 1U, sign, sign - 1}) {
        changed.write(state, value);
        if (holds(code, implied.of(state.cpu, value)) == wanted) return;
    }
}

// The port's condition may look at the flags or at operands, so both are changed.
Tamper branching_instead(const Operation& branch, Condition other, const std::optional<ImpliedFlags>& implied) {
    const auto mislead = [code = *branch.condition, other, implied](TamperedState& state) {
        const bool wanted = holds(other, state.cpu.flags);
        if (holds(code, state.cpu.flags) == wanted) return false;
        make_flags_give(wanted, code, state.cpu.flags);
        if (implied) make_operands_give(wanted, code, *implied, state);
        return true;
    };
    Tamper tamper(branch, mislead, true);
    if (implied) tamper.memory = implied->memory;
    return tamper;
}

Tamper::Alter choosing_instead(const Operation& instruction, Condition other) {
    const OperandValue to(instruction, 0), from(instruction, instruction.kind == Kind::cmovcc ? 1 : 0);
    return [=, is_move = instruction.kind == Kind::cmovcc](const TamperedState& before, TamperedState& after) {
        const bool chosen = holds(other, before.cpu.flags);
        to.write(after, is_move ? (chosen ? from : to).read(before) : static_cast<u32>(chosen));
    };
}

Tamper testing_instead(const Operation& instruction, Condition other, const lifter::FlagUse& use) {
    const auto implied = use.has_plain_condition ? std::optional<ImpliedFlags>(*use.setter) : std::nullopt;
    Tamper tamper = instruction.kind == Kind::jcc ? branching_instead(instruction, other, implied)
                                                  : Tamper(instruction, choosing_instead(instruction, other));
    tamper.implied = implied;
    return tamper;
}

} // namespace

void add_condition_faults(const Subject& subject, const KnownBits& known, const Operation& instruction,
                          std::vector<Fault>& faults) {
    const auto code = instruction.condition;
    if (!code || instruction.is_x87() || instruction.direct_target() == instruction.next()) return;
    const auto add = [&](const char* kind, Condition other) {
        faults.push_back({kind,
                          fmt::format("tests for `{}` instead of `{}`", condition_names[static_cast<int>(other)],
                                      condition_names[static_cast<int>(*code)]),
                          {testing_instead(instruction, other, subject.flag_uses().at(instruction.address))}});
    };
    add("inverted", opposite(*code));

    struct Neighbours {
        Condition code, threshold, signedness;
    };
    using enum Condition;
    constexpr Neighbours orders[] = {{b, be, l}, {ae, a, ge}, {be, b, le}, {a, ae, g},
                                     {l, le, b}, {ge, g, ae}, {le, l, be}, {g, ge, a}};
    for (const Neighbours& order : orders) {
        if (order.code != *code) continue;
        if (!picks_an_extreme(subject.program(), known, instruction)) add("threshold", order.threshold);
        if (has_signedness(known, instruction)) add("signedness", order.signedness);
    }
}

} // namespace podlift::harness
