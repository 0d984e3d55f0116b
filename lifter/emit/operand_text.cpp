#include "lifter/emit/operand_text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <limits>

namespace podlift::lifter {
namespace {

// Operands that the code patches are read from it. Those narrower than their use are sign-extended.
std::string code_bytes(Address address, unsigned bits, bool is_signed) {
    const std::string cell = fmt::format("mem.u{}({:#x})", bits, address);
    return is_signed && bits < 32 ? fmt::format("sign_extend({})", cell) : cell + ".load()";
}

} // namespace

std::string number_text(u32 value) { return value < 10 ? fmt::format("{}", value) : fmt::format("{:#x}", value); }

std::string condition_text(Condition condition) {
    constexpr const char* conditions[] = {"flags.of",
                                          "!flags.of",
                                          "flags.cf",
                                          "!flags.cf",
                                          "flags.zf",
                                          "!flags.zf",
                                          "below_or_equal(flags)",
                                          "above(flags)",
                                          "flags.sf",
                                          "!flags.sf",
                                          "flags.pf",
                                          "!flags.pf",
                                          "less(flags)",
                                          "greater_or_equal(flags)",
                                          "less_or_equal(flags)",
                                          "greater(flags)"};
    return conditions[static_cast<std::size_t>(condition)];
}

std::string OperandText::operator[](std::size_t number) const {
    const Operand& operand = instruction.operands[number];
    if (operand.is_immediate()) return immediate(number);
    if (operand.is_memory()) return fmt::format("mem.{}({})", type(number), address());
    const std::string name = operand.reg.name();
    return operand.reg.is_segment() ? fmt::format("cpu.selector(Segment::{})", name) : name;
}

std::string OperandText::as_signed(std::size_t number) const {
    const Operand& operand = instruction.operands[number];
    const unsigned bits = instruction.operands[0].bits;
    if (operand.is_memory()) return fmt::format("mem.i{}({})", bits, address());
    if (!operand.is_immediate() || names_.reference(instruction, operand))
        return fmt::format("i{}({})", bits, (*this)[number]);
    const int value = static_cast<int>(operand.value << (32 - bits)) >> (32 - bits);
    if (value == std::numeric_limits<int>::min()) return "i32(0x80000000)";
    return value < 0 ? "-" + number_text(-value) : number_text(value);
}

std::string OperandText::as_unsigned(std::size_t number) const {
    const std::string text = (*this)[number];
    return text.starts_with('-') ? number_text(instruction.operands[number].value) : text;
}

std::string OperandText::immediate(std::size_t number) const {
    const Operand& operand = instruction.operands[number];
    if (site_.patched_immediate) {
        const bool is_second = number > 0 && instruction.operands[number - 1].is_immediate();
        const auto& field = instruction.encoding.immediates[is_second ? 1 : 0];
        const bool widened = operand.is_signed && field.bits < instruction.operand_width;
        return code_bytes(instruction.address + field.offset, field.bits, widened);
    }
    const unsigned bits = operand.is_signed ? instruction.operand_width : operand.bits;
    const u32 value = operand.value & (~0U >> (32 - bits));
    if (const auto variable = names_.reference(instruction, operand); variable && bits == 32)
        return variable->offset == 0 ? variable->identifier
                                     : fmt::format("({} + {})", variable->identifier, number_text(variable->offset));

    const bool is_count =
        instruction.is_shift_or_rotate() || instruction.category == Category::bit || instruction.is_mmx();
    if (is_count) return fmt::format("{}", value);
    const bool is_small_negative = bits == 32 && value > 0xffff0000 && instruction.category != Category::logical;
    return is_small_negative ? "-" + number_text(0 - value) : number_text(value);
}

std::string OperandText::offset(u32 extra, const std::string& last_term) const {
    const MemoryPlace& place = memory()->memory;
    std::string sum;
    const auto add = [&](const std::string& term) { sum += sum.empty() ? term : " + " + term; };

    const auto variable = site_.patched_displacement ? std::nullopt : names_.reference(instruction, *memory());
    const u32 displacement = extra + (variable                     ? variable->offset
                                      : site_.patched_displacement ? 0
                                                                   : place.displacement);
    if (variable) add(variable->identifier);
    if (place.base) add(place.base.name());
    if (place.index) {
        add(place.index.name() + (place.scale > 1 ? fmt::format(" * {}", place.scale) : ""));
    }
    if (site_.patched_displacement) {
        const auto& field = instruction.encoding.displacement;
        add(code_bytes(instruction.address + field.offset, field.bits, true));
    }
    if (!sum.empty() && displacement > 0x80000000) {
        sum += " - " + number_text(0 - displacement);
    } else if (sum.empty() || displacement != 0) {
        add(number_text(displacement));
    }
    if (!last_term.empty()) add(last_term);
    return instruction.address_width == 16 ? fmt::format("(({}) & 0xffff)", sum) : sum;
}

std::string OperandText::address(u32 extra, const std::string& last_term) const {
    const std::string base = segment_base();
    return (base.empty() ? "" : base + " + ") + offset(extra, last_term);
}

std::string OperandText::segment_base() const {
    if (instruction.has(Prefix::fs)) return "fs_base";
    return instruction.has(Prefix::gs) ? "gs_base" : "";
}

std::string OperandText::patched_target() const {
    const auto& field = instruction.encoding.immediates[0];
    const std::string sum = fmt::format("{:#x}U + {}", instruction.next(),
                                        code_bytes(instruction.address + field.offset, field.bits, true));
    return instruction.operand_width == 16 ? fmt::format("({}) & 0xffff", sum) : sum;
}

std::string OperandText::type(std::size_t number) const {
    return fmt::format("u{}", instruction.operands[number].bits);
}

std::string OperandText::stack_width() const { return instruction.operand_width == 16 ? "<u16>" : ""; }

} // namespace podlift::lifter
