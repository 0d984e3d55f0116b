#include <fmt/format.h>

#include "harness/faults/fault.hpp"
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

Tamper testing_instead(const Operation& instruction, Condition code, Condition other) {
    const auto mislead = [code, other](Flags& flags) {
        const bool wanted = holds(other, flags);
        if (holds(code, flags) == wanted) return false;
        for (unsigned bits = 0; holds(code, flags) != wanted; ++bits) {
            flags.cf = flags.zf = flags.sf = flags.pf = (bits & 1) != 0;
            flags.of = (bits & 2) != 0;
        }
        return true;
    };
    return {instruction, mislead, true};
}

} // namespace

void add_condition_faults(const lifter::Program& program, const KnownBits& known, const Operation& instruction,
                          std::vector<Fault>& faults) {
    const auto code = instruction.condition;
    if (!code || instruction.is_x87() || instruction.direct_target() == instruction.next()) return;
    const auto add = [&](const char* kind, Condition other) {
        faults.push_back({kind,
                          fmt::format("tests for `{}` instead of `{}`", condition_names[static_cast<int>(other)],
                                      condition_names[static_cast<int>(*code)]),
                          {testing_instead(instruction, *code, other)}});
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
        if (!picks_an_extreme(program, known, instruction)) add("threshold", order.threshold);
        if (has_signedness(known, instruction)) add("signedness", order.signedness);
    }
}

} // namespace podlift::harness
