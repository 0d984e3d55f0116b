#include <fmt/format.h>

#include <cctype>

#include "lifter/emit/statements.hpp"

namespace podlift::lifter {
namespace {

std::string shift_count(const OperandText& text) {
    const Operand& count = text.instruction.operands[1];
    const bool is_constant = std::isdigit(text[1][0]) != 0;
    return is_constant ? std::to_string(count.value % 32) : fmt::format("({} & 31)", text[1]);
}

std::string wide_product(const OperandText& text) {
    const unsigned bits = text.instruction.operands[0].bits;
    const char* const result = bits == 8 ? "ah, al" : bits == 16 ? "dx, ax" : "edx, eax";
    return fmt::format("{}({}, {});", text.instruction.name(), result, text[0]);
}

// C++ would multiply two words as ints, which can overflow.
std::string product(const OperandText& text) {
    const std::size_t count = text.instruction.visible().size();
    if (count == 1) return wide_product(text);
    const std::string first = text[count - 2], second = text[count - 1];
    if (text.instruction.operands[0].bits == 16) return fmt::format("{} = u32({}) * {};", text[0], first, second);
    return first == text[0] ? fmt::format("{} *= {};", first, second)
                            : fmt::format("{} = {} * {};", text[0], first, second);
}

const char* relation(Condition condition) {
    using enum Condition;
    switch (condition) {
    case e: return "==";
    case ne: return "!=";
    case b:
    case l:
    case s: return "<";
    case be:
    case le: return "<=";
    case a:
    case g: return ">";
    default: return ">=";
    }
}

} // namespace

std::string plain_statement(const OperandText& text) {
    const Operation& instruction = text.instruction;
    const auto with = [&](const char* sign) { return fmt::format("{} {}= {};", text[0], sign, text[1]); };
    const bool is_twice = instruction.visible().size() == 2 && text[0] == text[1];
    switch (instruction.kind) {
    case Kind::add: return with("+");
    case Kind::sub: return is_twice ? text[0] + " = 0;" : with("-");
    case Kind::xor_: return is_twice ? text[0] + " = 0;" : with("^");
    case Kind::and_: return is_twice ? "" : with("&");
    case Kind::or_: return is_twice ? "" : with("|");
    case Kind::inc: return text[0] + " += 1;";
    case Kind::dec: return text[0] + " -= 1;";
    case Kind::neg: return fmt::format("{0} = -{0};", text[0]);
    case Kind::shl: return fmt::format("{} <<= {};", text[0], shift_count(text));
    case Kind::shr: return fmt::format("{} >>= {};", text[0], shift_count(text));
    case Kind::sar: return fmt::format("{} = {} >> {};", text[0], text.as_signed(0), shift_count(text));
    case Kind::rol:
    case Kind::ror: return fmt::format("{0} = {1}({0}, {2});", text[0], instruction.name(), text[1]);
    case Kind::shld:
    case Kind::shrd: return fmt::format("{0} = {1}({0}, {2}, {3});", text[0], instruction.name(), text[1], text[2]);
    case Kind::mul: return wide_product(text);
    case Kind::imul: return product(text);
    default:
        // Of a comparison, only its fault is left.
        return text.memory() == nullptr ? "" : fmt::format("mem.{}({}).check_load();", text.type(0), text.address());
    }
}

std::string plain_condition_text(Condition condition, Comparison comparison, const OperandText& setter) {
    using enum Condition;
    const bool is_signed = condition >= l || condition == s || condition == ns;
    if (comparison == Comparison::common_bits)
        return fmt::format("({} & {}) {} 0", setter[0], setter.as_unsigned(1), relation(condition));
    if (comparison != Comparison::difference) {
        if (condition == be || condition == a) condition = condition == be ? e : ne;
        return fmt::format("{} {} 0", is_signed ? setter.as_signed(0) : setter[0], relation(condition));
    }
    const bool is_with_negative = (condition == e || condition == ne) && setter[1].starts_with('-');
    return is_signed || is_with_negative
               ? fmt::format("{} {} {}", setter.as_signed(0), relation(condition), setter.as_signed(1))
               : fmt::format("{} {} {}", setter[0], relation(condition), setter.as_unsigned(1));
}

} // namespace podlift::lifter
