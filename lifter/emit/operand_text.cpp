#include "lifter/emit/operand_text.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace podlift::lifter {
namespace {

// Operands that the code patches are read from it. Those narrower than their use are sign-extended.
std::string code_bytes(Address address, unsigned bits, bool is_signed) {
    const std::string cell = fmt::format("mem.u{}({:#x})", bits, address);
    return is_signed && bits < 32 ? fmt::format("sign_extend({})", cell) : cell + ".load()";
}

} // namespace

std::string number_text(u32 value) { return value < 10 ? fmt::format("{}", value) : fmt::format("{:#x}", value); }

std::string condition_text(unsigned code) {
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
    return conditions[code & 15];
}

std::string OperandText::operator[](std::size_t number) const {
    const ZydisDecodedOperand& operand = instruction.operands[number];
    if (operand.type == ZYDIS_OPERAND_TYPE_IMMEDIATE) return immediate(number);
    if (operand.type == ZYDIS_OPERAND_TYPE_MEMORY) return fmt::format("mem.{}({})", type(number), address());
    const std::string name = ZydisRegisterGetString(operand.reg.value);
    const bool is_segment = ZydisRegisterGetClass(operand.reg.value) == ZYDIS_REGCLASS_SEGMENT;
    return is_segment ? fmt::format("cpu.selector(Segment::{})", name) : name;
}

std::string OperandText::immediate(std::size_t number) const {
    const ZydisDecodedOperand& operand = instruction.operands[number];
    if (site_.patched_immediate) {
        const bool is_second = number > 0 && instruction.operands[number - 1].type == ZYDIS_OPERAND_TYPE_IMMEDIATE;
        const auto& field = instruction.info.raw.imm[is_second ? 1 : 0];
        const bool widened = operand.imm.is_signed && field.size < instruction.info.operand_width;
        return code_bytes(instruction.address + field.offset, field.size, widened);
    }
    const unsigned bits = operand.imm.is_signed ? instruction.info.operand_width : operand.size;
    const u32 value = operand.imm.value.u & (~0U >> (32 - bits));
    if (const std::string* name = names_.global(value); name != nullptr && bits == 32) return *name;

    const auto category = instruction.info.meta.category;
    const bool is_count = category == ZYDIS_CATEGORY_SHIFT || category == ZYDIS_CATEGORY_ROTATE ||
                          category == ZYDIS_CATEGORY_BITBYTE || instruction.is_mmx();
    if (is_count) return fmt::format("{}", value);
    const bool is_small_negative = bits == 32 && value > 0xffff0000 && category != ZYDIS_CATEGORY_LOGICAL;
    return is_small_negative ? "-" + number_text(0 - value) : number_text(value);
}

const ZydisDecodedOperand* OperandText::memory() const {
    const auto operands = instruction.visible();
    const auto found = std::ranges::find(operands, ZYDIS_OPERAND_TYPE_MEMORY, &ZydisDecodedOperand::type);
    return found == operands.end() ? nullptr : &*found;
}

std::string OperandText::offset(u32 extra, const std::string& last_term) const {
    const ZydisDecodedOperandMem& place = memory()->mem;
    std::string sum;
    const auto add = [&](const std::string& term) { sum += sum.empty() ? term : " + " + term; };

    const u32 displacement = extra + (site_.patched_displacement ? 0 : static_cast<u32>(place.disp.value));
    const std::string* name = names_.global(displacement);
    if (name != nullptr) add(*name);
    if (place.base != ZYDIS_REGISTER_NONE) add(ZydisRegisterGetString(place.base));
    if (place.index != ZYDIS_REGISTER_NONE) {
        add(ZydisRegisterGetString(place.index) + (place.scale > 1 ? fmt::format(" * {}", place.scale) : ""));
    }
    if (site_.patched_displacement) {
        const auto& field = instruction.info.raw.disp;
        add(code_bytes(instruction.address + field.offset, field.size, true));
    }
    if (name == nullptr && !sum.empty() && displacement > 0x80000000) {
        sum += " - " + number_text(0 - displacement);
    } else if (name == nullptr && (sum.empty() || displacement != 0)) {
        add(number_text(displacement));
    }
    if (!last_term.empty()) add(last_term);
    return instruction.info.address_width == 16 ? fmt::format("(({}) & 0xffff)", sum) : sum;
}

std::string OperandText::address(u32 extra, const std::string& last_term) const {
    const std::string base = segment_base();
    return (base.empty() ? "" : base + " + ") + offset(extra, last_term);
}

std::string OperandText::segment_base() const {
    if ((instruction.info.attributes & ZYDIS_ATTRIB_HAS_SEGMENT_FS) != 0) return "fs_base";
    return (instruction.info.attributes & ZYDIS_ATTRIB_HAS_SEGMENT_GS) != 0 ? "gs_base" : "";
}

std::string OperandText::patched_target() const {
    const auto& field = instruction.info.raw.imm[0];
    const std::string sum = fmt::format("{:#x}U + {}", instruction.next(),
                                        code_bytes(instruction.address + field.offset, field.size, true));
    return instruction.info.operand_width == 16 ? fmt::format("({}) & 0xffff", sum) : sum;
}

std::string OperandText::type(std::size_t number) const {
    return fmt::format("u{}", instruction.operands[number].size);
}

std::string OperandText::stack_width() const { return instruction.info.operand_width == 16 ? "<u16>" : ""; }

} // namespace podlift::lifter
