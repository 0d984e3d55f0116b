#include <fmt/format.h>

#include "lifter/emit/statements.hpp"

namespace podlift::lifter {
namespace {

const char* element_pattern(Kind kind) {
    switch (kind) {
    case Kind::movs: return "movs<u{bits}>(mem, flags, {e}di, {e}si{segment});";
    case Kind::cmps: return "cmps<u{bits}>(mem, flags, {e}si, {e}di{segment});";
    case Kind::stos: return "stos<u{bits}>(mem, flags, {e}di, {value});";
    case Kind::lods: return "lods<u{bits}>(mem, flags, {value}, {e}si{segment});";
    default: return "scas<u{bits}>(mem, flags, {value}, {e}di);";
    }
}

} // namespace

std::optional<std::string> string_statement(const OperandText& text) {
    const Operation& instruction = text.instruction;
    const std::string segment = text.segment_base();
    const char* const e = instruction.address_width == 16 ? "" : "e";
    if (instruction.kind == Kind::xlat) {
        const char* const offset = instruction.address_width == 16 ? "((bx + al) & 0xffff)" : "ebx + al";
        return fmt::format("al = mem.u8({}{});", segment.empty() ? "" : segment + " + ", offset);
    }
    if (!instruction.is_string()) return std::nullopt;

    const unsigned bits = instruction.operands[0].bits;
    std::string element = fmt::format(fmt::runtime(element_pattern(instruction.kind)), fmt::arg("bits", bits),
                                      fmt::arg("e", e), fmt::arg("segment", segment.empty() ? "" : ", " + segment),
                                      fmt::arg("value", bits == 8    ? "al"
                                                        : bits == 16 ? "ax"
                                                                     : "eax"));
    if (!instruction.is_repeated()) return element;

    // Only the comparisons tell the two prefixes apart.
    const bool compares = instruction.kind == Kind::cmps || instruction.kind == Kind::scas;
    const char* const prefix = !compares ? "rep(" : instruction.has(Prefix::repne) ? "repne(flags, " : "repe(flags, ";
    return fmt::format("for (auto more = {}{}cx); more; more.next()) {}", prefix, e, element);
}

} // namespace podlift::lifter
