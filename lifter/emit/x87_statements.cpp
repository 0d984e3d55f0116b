#include <fmt/format.h>

#include "lifter/emit/statements.hpp"
#include "lifter/isa/x87_forms.hpp"

namespace podlift::lifter {
namespace {

using enum X87Form::Operands;

// st(i), or the cell of memory.
std::string source(const OperandText& text, const X87Form& form) {
    if (const auto index = x87_register(text.instruction)) return fmt::format("st{}", *index);
    const unsigned bits = text.memory()->bits;
    if (form.operands == bcd) return fmt::format("mem.bcd({})", text.address());
    if (form.operands == image) return fmt::format("mem.cell<x87::Image<{}>>({})", bits / 8, text.address());
    const bool is_integer = form.operands == integer || form.operands == integer_arithmetic;
    return fmt::format("mem.{}{}({})", is_integer ? 'i' : 'f', bits, text.address());
}

std::string call(const OperandText& text, const X87Form& form) {
    switch (form.operands) {
    case none: return fmt::format("fpu.{}()", form.method);
    case constant: return fmt::format("fpu.push(x87::Constant::{})", form.method);
    case word_in: return fmt::format("fpu.{}({})", form.method, text[0]);
    case word_out: return fmt::format("{} = fpu.{}()", text[0], form.method);
    case flags_compare: return fmt::format("fpu.{}(flags, {})", form.method, source(text, form));
    case conditional_move:
        return fmt::format("fpu.{}({}, {})", form.method, condition_text(*text.instruction.condition),
                           source(text, form));
    case real_arithmetic:
    case integer_arithmetic: {
        const bool into_other_register = text.instruction.computes_into_named_register();
        return fmt::format(fmt::runtime(into_other_register ? "fpu.{}({}, st0)" : "fpu.{}(st0, {})"), form.method,
                           source(text, form));
    }
    default: return fmt::format("fpu.{}({})", form.method, source(text, form));
    }
}

} // namespace

std::optional<std::string> x87_statement(const OperandText& text) {
    const X87Form* form = x87_form(text.instruction);
    if (form == nullptr) return std::nullopt;
    std::string statement = call(text, *form);
    for (int i = 0; i < form->pops; ++i) statement += ".pop()";
    return statement + ";";
}

} // namespace podlift::lifter
