#pragma once

#include <optional>
#include <string>

#include "lifter/analysis/comparisons.hpp"
#include "lifter/emit/operand_text.hpp"

// The C++ statement for an instruction that goes on to the next. It only picks the call: meaning is in runtime/.
// Each family gives nothing for an instruction that is not its own.
namespace podlift::lifter {

std::optional<std::string> integer_statement(const OperandText& operands, const std::string& condition = "");
std::optional<std::string> string_statement(const OperandText& operands);
std::optional<std::string> x87_statement(const OperandText& operands);
std::optional<std::string> mmx_statement(const OperandText& operands);

// For an instruction whose flags the plan drops.
std::string plain_statement(const OperandText& operands);

// A condition in terms of the operands of the instruction that has set the flags.
std::string plain_condition_text(Condition condition, Comparison comparison, const OperandText& setter);

// For in, out, ins and outs, which call the import of this name.
std::string port_statement(const OperandText& operands, const std::string& import);

} // namespace podlift::lifter
