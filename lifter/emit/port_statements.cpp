#include <fmt/format.h>

#include "lifter/emit/statements.hpp"

namespace podlift::lifter {

std::string port_statement(const OperandText& operands, const std::string& import) {
    const Operation& instruction = operands.instruction;
    if (instruction.kind == Kind::in)
        return fmt::format("{} = cpu.in<{}>({}, {});", operands[0], operands.type(0), import, operands[1]);
    if (instruction.kind == Kind::out)
        return fmt::format("cpu.out<{}>({}, {}, {});", operands.type(1), import, operands[0], operands[1]);

    const char* const e = instruction.address_width == 16 ? "" : "e";
    const std::string segment = operands.segment_base();
    std::string element = instruction.kind == Kind::ins
                              ? fmt::format("ins<{}>(cpu, {}, dx, {}di);", operands.type(0), import, e)
                              : fmt::format("outs<{}>(cpu, {}, dx, {}si{});", operands.type(1), import, e,
                                            segment.empty() ? "" : ", " + segment);
    if (!instruction.is_repeated()) return element;
    return fmt::format("for (auto more = rep({}cx); more; more.next()) {}", e, element);
}

} // namespace podlift::lifter
