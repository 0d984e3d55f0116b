#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "lifter/emit/statements.hpp"

namespace podlift::lifter {
namespace {

// {0} to {2} are the operands. {high} and {low} are edx and eax, dx and ax, or ah and al, by the first one's width.
struct Pattern {
    ZydisMnemonic mnemonic;
    const char* text;
};

constexpr Pattern patterns[] = {
    // Moves
    {ZYDIS_MNEMONIC_MOV, "{0} = {1};"},
    {ZYDIS_MNEMONIC_MOVZX, "{0} = {1};"},
    {ZYDIS_MNEMONIC_MOVSX, "{0} = sign_extend({1});"},
    {ZYDIS_MNEMONIC_LEA, "{0} = {offset};"},
    {ZYDIS_MNEMONIC_CBW, "ax = sign_extend(al);"},
    {ZYDIS_MNEMONIC_CWDE, "eax = sign_extend(ax);"},
    {ZYDIS_MNEMONIC_CWD, "dx = sign_of(ax);"},
    {ZYDIS_MNEMONIC_CDQ, "edx = sign_of(eax);"},
    {ZYDIS_MNEMONIC_XCHG, "xchg({0}, {1});"},
    {ZYDIS_MNEMONIC_XADD, "xadd(flags, {0}, {1});"},
    {ZYDIS_MNEMONIC_CMPXCHG, "cmpxchg(flags, {low}, {0}, {1});"},
    {ZYDIS_MNEMONIC_CMPXCHG8B, "cmpxchg8b(flags, {0}, edx, eax, ecx, ebx);"},
    {ZYDIS_MNEMONIC_BSWAP, "{0} = bswap({0});"},
    {ZYDIS_MNEMONIC_NOP, ""},
    {ZYDIS_MNEMONIC_PAUSE, ""},
    // Arithmetic and logic
    {ZYDIS_MNEMONIC_ADD, "{0} = {name}(flags, {0}, {1});"},
    {ZYDIS_MNEMONIC_ADC, "{0} = {name}(flags, {0}, {1});"},
    {ZYDIS_MNEMONIC_SUB, "{0} = {name}(flags, {0}, {1});"},
    {ZYDIS_MNEMONIC_SBB, "{0} = {name}(flags, {0}, {1});"},
    {ZYDIS_MNEMONIC_SHL, "{0} = {name}(flags, {0}, {1});"},
    {ZYDIS_MNEMONIC_SHR, "{0} = {name}(flags, {0}, {1});"},
    {ZYDIS_MNEMONIC_SAR, "{0} = {name}(flags, {0}, {1});"},
    {ZYDIS_MNEMONIC_ROL, "{0} = {name}(flags, {0}, {1});"},
    {ZYDIS_MNEMONIC_ROR, "{0} = {name}(flags, {0}, {1});"},
    {ZYDIS_MNEMONIC_RCL, "{0} = {name}(flags, {0}, {1});"},
    {ZYDIS_MNEMONIC_RCR, "{0} = {name}(flags, {0}, {1});"},
    {ZYDIS_MNEMONIC_BSF, "{0} = {name}(flags, {0}, {1});"},
    {ZYDIS_MNEMONIC_BSR, "{0} = {name}(flags, {0}, {1});"},
    {ZYDIS_MNEMONIC_BTS, "{0} = {name}(flags, {0}, {1});"},
    {ZYDIS_MNEMONIC_BTR, "{0} = {name}(flags, {0}, {1});"},
    {ZYDIS_MNEMONIC_BTC, "{0} = {name}(flags, {0}, {1});"},
    {ZYDIS_MNEMONIC_AND, "{0} = {name}_(flags, {0}, {1});"},
    {ZYDIS_MNEMONIC_OR, "{0} = {name}_(flags, {0}, {1});"},
    {ZYDIS_MNEMONIC_XOR, "{0} = {name}_(flags, {0}, {1});"},
    {ZYDIS_MNEMONIC_INC, "{0} = {name}(flags, {0});"},
    {ZYDIS_MNEMONIC_DEC, "{0} = {name}(flags, {0});"},
    {ZYDIS_MNEMONIC_NEG, "{0} = {name}(flags, {0});"},
    {ZYDIS_MNEMONIC_NOT, "{0} = ~{0};"},
    {ZYDIS_MNEMONIC_CMP, "{name}(flags, {0}, {1});"},
    {ZYDIS_MNEMONIC_TEST, "{name}(flags, {0}, {1});"},
    {ZYDIS_MNEMONIC_BT, "{name}(flags, {0}, {1});"},
    {ZYDIS_MNEMONIC_SHLD, "{0} = {name}(flags, {0}, {1}, {2});"},
    {ZYDIS_MNEMONIC_SHRD, "{0} = {name}(flags, {0}, {1}, {2});"},
    {ZYDIS_MNEMONIC_MUL, "{name}(flags, {high}, {low}, {0});"},
    {ZYDIS_MNEMONIC_IMUL, "{name}(flags, {high}, {low}, {0});"},
    {ZYDIS_MNEMONIC_DIV, "{name}({high}, {low}, {0});"},
    {ZYDIS_MNEMONIC_IDIV, "{name}({high}, {low}, {0});"},
    {ZYDIS_MNEMONIC_DAA, "al = {name}(flags, al);"},
    {ZYDIS_MNEMONIC_DAS, "al = {name}(flags, al);"},
    {ZYDIS_MNEMONIC_AAA, "ax = {name}(flags, ax);"},
    {ZYDIS_MNEMONIC_AAS, "ax = {name}(flags, ax);"},
    {ZYDIS_MNEMONIC_AAM, "ax = {name}(flags, ax, {0});"},
    {ZYDIS_MNEMONIC_AAD, "ax = {name}(flags, ax, {0});"},
    // Flags
    {ZYDIS_MNEMONIC_CLC, "flags.cf = false;"},
    {ZYDIS_MNEMONIC_STC, "flags.cf = true;"},
    {ZYDIS_MNEMONIC_CMC, "flags.cf = !flags.cf;"},
    {ZYDIS_MNEMONIC_CLD, "flags.df = false;"},
    {ZYDIS_MNEMONIC_STD, "flags.df = true;"},
    {ZYDIS_MNEMONIC_LAHF, "ah = lahf(flags);"},
    {ZYDIS_MNEMONIC_SAHF, "sahf(flags, ah);"},
    {ZYDIS_MNEMONIC_SALC, "al = flags.cf ? 0xff : 0;"},
    // The stack
    {ZYDIS_MNEMONIC_PUSH, "stack.push{width}({0});"},
    {ZYDIS_MNEMONIC_POP, "{0} = stack.pop{width}();"},
    {ZYDIS_MNEMONIC_PUSHF, "stack.push{width}(flags.pack());"},
    {ZYDIS_MNEMONIC_PUSHFD, "stack.push{width}(flags.pack());"},
    {ZYDIS_MNEMONIC_POPF, "stack.pop_flags{width}(flags);"},
    {ZYDIS_MNEMONIC_POPFD, "stack.pop_flags{width}(flags);"},
    {ZYDIS_MNEMONIC_PUSHA, "cpu.{name}();"},
    {ZYDIS_MNEMONIC_PUSHAD, "cpu.{name}();"},
    {ZYDIS_MNEMONIC_POPA, "cpu.{name}();"},
    {ZYDIS_MNEMONIC_POPAD, "cpu.{name}();"},
    {ZYDIS_MNEMONIC_ENTER, "stack.enter{width}(ebp, {0}, {1});"},
    {ZYDIS_MNEMONIC_LEAVE, "stack.leave{width}(ebp);"},
    // Segments and the processor
    {ZYDIS_MNEMONIC_LDS, "{0} = load_far(cpu.selector(Segment::ds), far_pointer{width}(mem, {address}));"},
    {ZYDIS_MNEMONIC_LES, "{0} = load_far(cpu.selector(Segment::es), far_pointer{width}(mem, {address}));"},
    {ZYDIS_MNEMONIC_LFS, "{0} = load_far(cpu.selector(Segment::fs), far_pointer{width}(mem, {address}));"},
    {ZYDIS_MNEMONIC_LGS, "{0} = load_far(cpu.selector(Segment::gs), far_pointer{width}(mem, {address}));"},
    {ZYDIS_MNEMONIC_LSS, "{0} = load_far(cpu.selector(Segment::ss), far_pointer{width}(mem, {address}));"},
    {ZYDIS_MNEMONIC_ARPL, "arpl(flags, {0}, {1});"},
    {ZYDIS_MNEMONIC_BOUND, "bound(mem, {0}, {address});"},
    {ZYDIS_MNEMONIC_INTO, "if (flags.of) stop(Reason::overflow);"},
    {ZYDIS_MNEMONIC_CPUID, "cpu.{name}();"},
    {ZYDIS_MNEMONIC_RDTSC, "cpu.{name}();"},
};

bool is_segment(const ZydisDecodedOperand& operand) {
    return operand.type == ZYDIS_OPERAND_TYPE_REGISTER &&
           ZydisRegisterGetClass(operand.reg.value) == ZYDIS_REGCLASS_SEGMENT;
}

// The pattern for a form that the table's row does not fit.
const char* special_pattern(const OperandText& text) {
    const Instruction& instruction = text.instruction;
    const auto operands = instruction.visible();
    if (instruction.info.meta.category == ZYDIS_CATEGORY_SETCC) return "{0} = {condition};";
    if (instruction.info.meta.category == ZYDIS_CATEGORY_CMOV) {
        return text.memory() != nullptr ? "{0} = cmov({condition}, {0}, {1});" : "if ({condition}) {0} = {1};";
    }
    switch (instruction.mnemonic()) {
    case ZYDIS_MNEMONIC_MOV:
    case ZYDIS_MNEMONIC_XCHG:
        return operands[0].type == ZYDIS_OPERAND_TYPE_REGISTER && text[0] == text[1] ? "" : nullptr;
    case ZYDIS_MNEMONIC_LEA: return text[0] == text.offset() ? "" : nullptr;
    case ZYDIS_MNEMONIC_IMUL:
        if (operands.size() == 1) return nullptr;
        return operands.size() == 2 ? "{0} = imul(flags, {0}, {1});" : "{0} = imul(flags, {1}, {2});";
    case ZYDIS_MNEMONIC_POP:
        return text.memory() != nullptr || is_segment(operands[0]) ? "stack.pop_to{width}({0});" : nullptr;
    case ZYDIS_MNEMONIC_BSWAP: return operands[0].size == 16 ? "{0} = 0;" : nullptr; // undefined
    default: return nullptr;
    }
}

// Two instructions do not use their memory operand where it seems to point.
std::string first_operand(const OperandText& text) {
    const Instruction& instruction = text.instruction;
    const ZydisDecodedOperand& first = instruction.operands[0];
    if (first.type != ZYDIS_OPERAND_TYPE_MEMORY) return text[0];
    if (instruction.mnemonic() == ZYDIS_MNEMONIC_POP && first.mem.base == ZYDIS_REGISTER_ESP) {
        return fmt::format("mem.{}({})", text.type(0), text.address(first.size / 8));
    }
    const bool tests_bit =
        instruction.info.meta.category == ZYDIS_CATEGORY_BITBYTE && instruction.visible().size() == 2;
    if (tests_bit && instruction.operands[1].type == ZYDIS_OPERAND_TYPE_REGISTER) {
        return fmt::format("mem.{}({})", text.type(0), text.address(0, fmt::format("word_of_bit({})", text[1])));
    }
    return text[0];
}

} // namespace

std::optional<std::string> integer_statement(const OperandText& text) {
    const Instruction& instruction = text.instruction;
    const char* pattern = special_pattern(text);
    if (pattern == nullptr) {
        const Pattern* row = std::ranges::find(patterns, instruction.mnemonic(), &Pattern::mnemonic);
        if (row == std::end(patterns)) return std::nullopt;
        pattern = row->text;
    }

    std::array<std::string, 3> operands;
    for (std::size_t i = 0; i < instruction.visible().size(); ++i) operands[i] = i == 0 ? first_operand(text) : text[i];
    const unsigned bits = instruction.operands.empty() ? 32 : instruction.operands[0].size;
    const bool has_memory = text.memory() != nullptr;
    return fmt::format(
        fmt::runtime(pattern), operands[0], operands[1], operands[2],
        fmt::arg("name", ZydisMnemonicGetString(instruction.mnemonic())),
        fmt::arg("high", bits == 8    ? "ah"
                         : bits == 16 ? "dx"
                                      : "edx"),
        fmt::arg("low", bits == 8    ? "al"
                        : bits == 16 ? "ax"
                                     : "eax"),
        fmt::arg("width", text.stack_width()), fmt::arg("condition", condition_text(instruction.info.opcode)),
        fmt::arg("offset", has_memory ? text.offset() : ""), fmt::arg("address", has_memory ? text.address() : ""));
}

} // namespace podlift::lifter
