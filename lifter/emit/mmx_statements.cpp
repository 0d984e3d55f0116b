#include <fmt/format.h>

#include "lifter/emit/statements.hpp"

namespace podlift::lifter {

std::optional<std::string> mmx_statement(const OperandText& text) {
    if (!text.instruction.is_mmx()) return std::nullopt;
    switch (text.instruction.kind) {
    case Kind::emms: return "fpu.emms();";
    case Kind::movd: return fmt::format("{} = u32({});", text[0], text[1]);
    case Kind::movq:
        return fmt::format(text[0] == text[1] ? fmt::runtime("{} = u64({});") : fmt::runtime("{} = {};"), text[0],
                           text[1]);
    default: return fmt::format("{0} = {2}({0}, {1});", text[0], text[1], text.instruction.name());
    }
}

} // namespace podlift::lifter
