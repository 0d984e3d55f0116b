#include <fmt/format.h>

#include "lifter/emit/statements.hpp"

namespace podlift::lifter {
namespace {

// By the opcode without its width bit.
const char* element_pattern(u8 opcode) {
    switch (opcode & ~1) {
    case 0xa4: return "movs<u{bits}>(mem, flags, {e}di, {e}si{segment});";
    case 0xa6: return "cmps<u{bits}>(mem, flags, {e}si, {e}di{segment});";
    case 0xaa: return "stos<u{bits}>(mem, flags, {e}di, {value});";
    case 0xac: return "lods<u{bits}>(mem, flags, {value}, {e}si{segment});";
    default: return "scas<u{bits}>(mem, flags, {value}, {e}di);";
    }
}

} // namespace

std::optional<std::string> string_statement(const OperandText& text) {
    const ZydisDecodedInstruction& info = text.instruction.info;
    const std::string segment = text.segment_base();
    const char* const e = info.address_width == 16 ? "" : "e";
    if (info.mnemonic == ZYDIS_MNEMONIC_XLAT) {
        const char* const offset = info.address_width == 16 ? "((bx + al) & 0xffff)" : "ebx + al";
        return fmt::format("al = mem.u8({}{});", segment.empty() ? "" : segment + " + ", offset);
    }
    if (info.meta.category != ZYDIS_CATEGORY_STRINGOP) return std::nullopt;

    const unsigned bits = (info.opcode & 1) == 0 ? 8 : info.operand_width;
    std::string element = fmt::format(fmt::runtime(element_pattern(info.opcode)), fmt::arg("bits", bits),
                                      fmt::arg("e", e), fmt::arg("segment", segment.empty() ? "" : ", " + segment),
                                      fmt::arg("value", bits == 8    ? "al"
                                                        : bits == 16 ? "ax"
                                                                     : "eax"));
    if (!text.instruction.is_repeated()) return element;

    // Only the comparisons tell the two prefixes apart.
    const bool compares = (info.opcode & ~1) == 0xa6 || (info.opcode & ~1) == 0xae;
    const char* const prefix = !compares                                         ? "rep("
                               : (info.attributes & ZYDIS_ATTRIB_HAS_REPNE) != 0 ? "repne(flags, "
                                                                                 : "repe(flags, ";
    return fmt::format("for (auto more = {}{}cx); more; more.next()) {}", prefix, e, element);
}

} // namespace podlift::lifter
