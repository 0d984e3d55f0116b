#include "lifter/isa/x87_effect.hpp"

#include "lifter/isa/x87_forms.hpp"

namespace podlift::lifter {
namespace {

using enum X87Form::Operands;

constexpr X87Slots slot(unsigned i) { return 1U << i; }
constexpr X87Slots first_slots(int count) { return (1U << count) - 1; }
constexpr X87Slots all_slots = first_slots(8), pushed_slot = slot(7);

// Every MMX instruction also sets TOP to 0 and changes all tags.
X87Effect mmx_effect(const Operation& instruction) {
    X87Effect effect{.writes_tags = all_slots, .writes_top = true};
    for (const Operand& operand : instruction.visible()) {
        if (!operand.reg.is_mmx()) continue;
        const X87Slots named = slot(operand.reg.number);
        if (operand.is_read) effect.reads |= named;
        if (operand.is_written) effect.writes |= named;
    }
    effect.overwrites = effect.writes;
    return effect;
}

X87Effect reading_environment() {
    return {.reads = all_slots, // The tag word tells each register's class.
            .reads_tags = all_slots,
            .reads_top = true,
            .reads_control = true,
            .reads_conditions = true,
            .reads_sticky_flags = true};
}

X87Effect replacing_environment(X87Effect effect = {}) {
    effect.writes_tags = all_slots;
    effect.writes_top = effect.overwrites_control = effect.writes_sticky_flags = true;
    effect.writes_conditions = effect.overwrites_conditions = true;
    return effect;
}

// Nothing if the instruction works on the register stack.
std::optional<X87Effect> control_effect(Kind kind) {
    switch (kind) {
    // Unmasking an exception whose flag is set makes it pending.
    case Kind::fldcw:
        return X87Effect{.overwrites_control = true, .reads_sticky_flags = true, .writes_sticky_flags = true};
    case Kind::fnstcw: return X87Effect{.reads_control = true};
    case Kind::fnstsw: return X87Effect{.reads_top = true, .reads_conditions = true, .reads_sticky_flags = true};
    case Kind::fnclex: return X87Effect{.writes_sticky_flags = true};
    case Kind::fnstenv: {
        X87Effect effect = reading_environment();
        effect.overwrites_control = true; // It masks every exception.
        return effect;
    }
    case Kind::fnsave: return replacing_environment(reading_environment());
    case Kind::fninit:
    case Kind::fldenv: return replacing_environment();
    case Kind::frstor: return replacing_environment({.writes = all_slots, .overwrites = all_slots});
    case Kind::fincstp:
    case Kind::fdecstp: return X87Effect{.reads_top = true, .writes_top = true, .writes_conditions = true};
    case Kind::fwait:
    case Kind::fnop:
    case Kind::feni8087_nop:
    case Kind::fdisi8087_nop:
    case Kind::fsetpm287_nop: return X87Effect{};
    default: return std::nullopt;
    }
}

bool is_comparison(const X87Form& form) {
    return form.method.starts_with("compare") || form.method == "tst" || form.method == "xam";
}

// `named` is the st(i) operand, or empty if there is none.
X87Slots results_of(const Operation& instruction, const X87Form& form, X87Slots named) {
    if (is_comparison(form) || form.method == "free") return 0;
    if (form.method.starts_with("store")) return named;
    if (form.method == "xch") return slot(0) | named;
    if (form.operands == real_arithmetic && instruction.computes_into_named_register()) return named;
    if (form.own_growth < 0) return slot(1);
    if (form.own_growth > 0) return pushed_slot | first_slots(form.reads);
    return slot(0);
}

} // namespace

X87Effect x87_effect(const Operation& instruction) {
    if (instruction.is_mmx()) return mmx_effect(instruction);
    const X87Form* form = x87_form(instruction);
    if (form == nullptr) return {};
    if (const auto effect = control_effect(instruction.kind)) return *effect;

    const std::optional<unsigned> operand = x87_register(instruction);
    const X87Slots named = operand ? slot(*operand) : 0;
    const bool frees = form->method == "free";
    const int pops = form->pops + (form->own_growth < 0 ? 1 : 0);

    X87Effect effect{.reads_top = true, .writes_top = form->growth() != 0, .writes_conditions = true};
    effect.reads = first_slots(form->reads) | (frees || form->method.starts_with("store") ? 0 : named);
    effect.writes = results_of(instruction, *form, named);
    // fptan and fsincos leave an operand that is out of range alone, and push nothing. The unchecked fstp stores
    // nothing from an empty register.
    effect.overwrites = form->needs == X87Form::Needs::ring || form->method == "store_unchecked" ? 0 : effect.writes;
    effect.reads_tags = effect.reads | (form->own_growth > 0 ? pushed_slot : 0);
    effect.writes_tags = effect.writes | first_slots(pops) | (frees ? named : 0);
    if (form->method == "xch") effect.exchanges = operand;
    effect.reads_control = effect.writes_sticky_flags = !frees;
    effect.overwrites_conditions = is_comparison(*form) && form->operands != flags_compare;
    return effect;
}

} // namespace podlift::lifter
