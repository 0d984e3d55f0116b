#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "lifter/emit/statements.hpp"

namespace podlift::lifter {
namespace {

// {0} to {2} are the operands. {high} and {low} are edx and eax, dx and ax, or ah and al, by the first one's width.
struct Pattern {
    Kind kind;
    const char* text;
};

constexpr Pattern patterns[] = {
    // Moves
    {Kind::mov, "{0} = {1};"},
    {Kind::movzx, "{0} = {1};"},
    {Kind::movsx, "{0} = sign_extend({1});"},
    {Kind::lea, "{0} = {offset};"},
    {Kind::cbw, "ax = sign_extend(al);"},
    {Kind::cwde, "eax = sign_extend(ax);"},
    {Kind::cwd, "dx = sign_of(ax);"},
    {Kind::cdq, "edx = sign_of(eax);"},
    {Kind::xchg, "xchg({0}, {1});"},
    {Kind::xadd, "xadd(flags, {0}, {1});"},
    {Kind::cmpxchg, "cmpxchg(flags, {low}, {0}, {1});"},
    {Kind::cmpxchg8b, "cmpxchg8b(flags, {0}, edx, eax, ecx, ebx);"},
    {Kind::bswap, "{0} = bswap({0});"},
    {Kind::nop, ""},
    {Kind::pause, ""},
    // Arithmetic and logic
    {Kind::add, "{0} = {name}(flags, {0}, {1});"},
    {Kind::adc, "{0} = {name}(flags, {0}, {1});"},
    {Kind::sub, "{0} = {name}(flags, {0}, {1});"},
    {Kind::sbb, "{0} = {name}(flags, {0}, {1});"},
    {Kind::shl, "{0} = {name}(flags, {0}, {1});"},
    {Kind::shr, "{0} = {name}(flags, {0}, {1});"},
    {Kind::sar, "{0} = {name}(flags, {0}, {1});"},
    {Kind::rol, "{0} = {name}(flags, {0}, {1});"},
    {Kind::ror, "{0} = {name}(flags, {0}, {1});"},
    {Kind::rcl, "{0} = {name}(flags, {0}, {1});"},
    {Kind::rcr, "{0} = {name}(flags, {0}, {1});"},
    {Kind::bsf, "{0} = {name}(flags, {0}, {1});"},
    {Kind::bsr, "{0} = {name}(flags, {0}, {1});"},
    {Kind::bts, "{0} = {name}(flags, {0}, {1});"},
    {Kind::btr, "{0} = {name}(flags, {0}, {1});"},
    {Kind::btc, "{0} = {name}(flags, {0}, {1});"},
    {Kind::and_, "{0} = {name}_(flags, {0}, {1});"},
    {Kind::or_, "{0} = {name}_(flags, {0}, {1});"},
    {Kind::xor_, "{0} = {name}_(flags, {0}, {1});"},
    {Kind::inc, "{0} = {name}(flags, {0});"},
    {Kind::dec, "{0} = {name}(flags, {0});"},
    {Kind::neg, "{0} = {name}(flags, {0});"},
    {Kind::not_, "{0} = ~{0};"},
    {Kind::cmp, "{name}(flags, {0}, {1});"},
    {Kind::test, "{name}(flags, {0}, {1});"},
    {Kind::bt, "{name}(flags, {0}, {1});"},
    {Kind::shld, "{0} = {name}(flags, {0}, {1}, {2});"},
    {Kind::shrd, "{0} = {name}(flags, {0}, {1}, {2});"},
    {Kind::mul, "{name}(flags, {high}, {low}, {0});"},
    {Kind::imul, "{name}(flags, {high}, {low}, {0});"},
    {Kind::div, "{name}({high}, {low}, {0});"},
    {Kind::idiv, "{name}({high}, {low}, {0});"},
    {Kind::daa, "al = {name}(flags, al);"},
    {Kind::das, "al = {name}(flags, al);"},
    {Kind::aaa, "ax = {name}(flags, ax);"},
    {Kind::aas, "ax = {name}(flags, ax);"},
    {Kind::aam, "ax = {name}(flags, ax, {0});"},
    {Kind::aad, "ax = {name}(flags, ax, {0});"},
    // Flags
    {Kind::clc, "flags.cf = false;"},
    {Kind::stc, "flags.cf = true;"},
    {Kind::cmc, "flags.cf = !flags.cf;"},
    {Kind::cld, "flags.df = false;"},
    {Kind::std, "flags.df = true;"},
    {Kind::lahf, "ah = lahf(flags);"},
    {Kind::sahf, "sahf(flags, ah);"},
    {Kind::salc, "al = flags.cf ? 0xff : 0;"},
    // The stack
    {Kind::push, "stack.push{width}({0});"},
    {Kind::pop, "{0} = stack.pop{width}();"},
    {Kind::pushf, "stack.push{width}(flags.pack());"},
    {Kind::popf, "stack.pop_flags{width}(flags);"},
    {Kind::pusha, "cpu.{name}();"},
    {Kind::pushad, "cpu.{name}();"},
    {Kind::popa, "cpu.{name}();"},
    {Kind::popad, "cpu.{name}();"},
    {Kind::enter, "stack.enter{width}(ebp, {0}, {1});"},
    {Kind::leave, "stack.leave{width}(ebp);"},
    // Segments and the processor
    {Kind::lds, "{0} = load_far(cpu.selector(Segment::ds), far_pointer{width}(mem, {address}));"},
    {Kind::les, "{0} = load_far(cpu.selector(Segment::es), far_pointer{width}(mem, {address}));"},
    {Kind::lfs, "{0} = load_far(cpu.selector(Segment::fs), far_pointer{width}(mem, {address}));"},
    {Kind::lgs, "{0} = load_far(cpu.selector(Segment::gs), far_pointer{width}(mem, {address}));"},
    {Kind::lss, "{0} = load_far(cpu.selector(Segment::ss), far_pointer{width}(mem, {address}));"},
    {Kind::arpl, "arpl(flags, {0}, {1});"},
    {Kind::bound, "bound(mem, {0}, {address});"},
    {Kind::into, "if (flags.of) stop(Reason::overflow);"},
    {Kind::cli, ""},
    {Kind::sti, ""},
    {Kind::cpuid, "cpu.{name}();"},
    {Kind::rdtsc, "cpu.{name}();"},
};

// The pattern for a form that the table's row does not fit.
const char* special_pattern(const OperandText& text) {
    const Operation& instruction = text.instruction;
    const auto operands = instruction.visible();
    if (instruction.kind == Kind::setcc) return "{0} = {condition};";
    if (instruction.kind == Kind::cmovcc) {
        return text.memory() != nullptr ? "{0} = cmov({condition}, {0}, {1});" : "if ({condition}) {0} = {1};";
    }
    switch (instruction.kind) {
    case Kind::mov:
    case Kind::xchg: return operands[0].is_register() && text[0] == text[1] ? "" : nullptr;
    case Kind::lea: return text[0] == text.offset() ? "" : nullptr;
    case Kind::imul:
        if (operands.size() == 1) return nullptr;
        return operands.size() == 2 ? "{0} = imul(flags, {0}, {1});" : "{0} = imul(flags, {1}, {2});";
    case Kind::pop:
        return text.memory() != nullptr || operands[0].reg.is_segment() ? "stack.pop_to{width}({0});" : nullptr;
    case Kind::bswap: return operands[0].bits == 16 ? "{0} = 0;" : nullptr; // undefined
    default: return nullptr;
    }
}

// Two instructions do not use their memory operand where it seems to point.
std::string first_operand(const OperandText& text) {
    const Operation& instruction = text.instruction;
    const Operand& first = instruction.operands[0];
    if (!first.is_memory()) return text[0];
    if (instruction.kind == Kind::pop && first.memory.base == reg::esp) {
        return fmt::format("mem.{}({})", text.type(0), text.address(first.size()));
    }
    if (instruction.bit_number()) {
        return fmt::format("mem.{}({})", text.type(0), text.address(0, fmt::format("word_of_bit({})", text[1])));
    }
    return text[0];
}

} // namespace

std::optional<std::string> integer_statement(const OperandText& text, const std::string& condition) {
    const Operation& instruction = text.instruction;
    const char* pattern = special_pattern(text);
    if (pattern == nullptr) {
        const Pattern* row = std::ranges::find(patterns, instruction.kind, &Pattern::kind);
        if (row == std::end(patterns)) return std::nullopt;
        pattern = row->text;
    }

    std::array<std::string, 3> operands;
    for (std::size_t i = 0; i < instruction.visible().size(); ++i) operands[i] = i == 0 ? first_operand(text) : text[i];
    const unsigned bits = instruction.operands.empty() ? 32 : instruction.operands[0].bits;
    const bool has_memory = text.memory() != nullptr;
    return fmt::format(
        fmt::runtime(pattern), operands[0], operands[1], operands[2], fmt::arg("name", instruction.name()),
        fmt::arg("high", bits == 8    ? "ah"
                         : bits == 16 ? "dx"
                                      : "edx"),
        fmt::arg("low", bits == 8    ? "al"
                        : bits == 16 ? "ax"
                                     : "eax"),
        fmt::arg("width", text.stack_width()), fmt::arg("condition", condition),
        fmt::arg("offset", has_memory ? text.offset() : ""), fmt::arg("address", has_memory ? text.address() : ""));
}

} // namespace podlift::lifter
