#include <fmt/format.h>

#include "lifter/emit/statements.hpp"

namespace podlift::lifter {

std::optional<std::string> mmx_statement(const OperandText& text) {
    if (!text.instruction.is_mmx()) return std::nullopt;
    switch (const ZydisMnemonic mnemonic = text.instruction.mnemonic()) {
    case ZYDIS_MNEMONIC_EMMS: return "fpu.emms();";
    case ZYDIS_MNEMONIC_MOVD: return fmt::format("{} = u32({});", text[0], text[1]);
    case ZYDIS_MNEMONIC_MOVQ:
        return fmt::format(text[0] == text[1] ? fmt::runtime("{} = u64({});") : fmt::runtime("{} = {};"), text[0],
                           text[1]);
    default: return fmt::format("{0} = {2}({0}, {1});", text[0], text[1], ZydisMnemonicGetString(mnemonic));
    }
}

} // namespace podlift::lifter
