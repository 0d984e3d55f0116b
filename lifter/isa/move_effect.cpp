#include "lifter/isa/move_effect.hpp"

#include <algorithm>
#include <bit>

namespace podlift::lifter {
namespace {

using enum Move::End::Kind;

constexpr Move::End stack_top{memory, 0};

// Nothing for an immediate, or a register that is not a general one.
std::optional<Move::End> end_of(const ZydisDecodedOperand& operand) {
    if (operand.type == ZYDIS_OPERAND_TYPE_MEMORY) return Move::End{memory, 0};
    if (operand.type != ZYDIS_OPERAND_TYPE_REGISTER || bytes_of(operand.reg.value) == 0) return std::nullopt;
    return Move::End{register_byte, static_cast<unsigned>(std::countr_zero(bytes_of(operand.reg.value)))};
}

std::vector<Move> one_move(std::optional<Move::End> to, std::optional<Move::End> from, unsigned size) {
    if (!to || !from) return {};
    return {{*to, *from, size}};
}

std::vector<Move> reversed(std::vector<Move> moves) {
    for (Move& move : moves) std::swap(move.to, move.from);
    return moves;
}

// popad passes over the slot of esp, and for pushad esp is among the registers that steer.
std::vector<Move> pushing_registers(unsigned word) {
    constexpr unsigned esp = 4;
    std::vector<Move> moves;
    for (unsigned number = 0; number < 8; ++number) {
        if (number != esp) moves.push_back({{memory, (7 - number) * word}, {register_byte, 4 * number}, word});
    }
    return moves;
}

std::vector<Move> pushing_flags(unsigned word) {
    std::vector<Move> moves;
    for (const u32 mask : {ZYDIS_CPUFLAG_CF, ZYDIS_CPUFLAG_PF, ZYDIS_CPUFLAG_AF, ZYDIS_CPUFLAG_ZF, ZYDIS_CPUFLAG_SF,
                           ZYDIS_CPUFLAG_DF, ZYDIS_CPUFLAG_OF, ZYDIS_CPUFLAG_NT, ZYDIS_CPUFLAG_AC, ZYDIS_CPUFLAG_ID}) {
        const unsigned bit = std::countr_zero(mask);
        if (bit / 8 < word) moves.push_back({{memory, bit / 8}, {flag, bit}});
    }
    return moves;
}

std::vector<Move> moves_of(const Instruction& instruction) {
    const auto& operands = instruction.operands;
    const unsigned word = instruction.info.operand_width / 8;
    const auto second_to_first = [&] {
        return one_move(end_of(operands[0]), end_of(operands[1]), std::min(operands[0].size, operands[1].size) / 8);
    };
    switch (instruction.mnemonic()) {
    case ZYDIS_MNEMONIC_MOV:
    case ZYDIS_MNEMONIC_MOVZX:
    case ZYDIS_MNEMONIC_MOVSB:
    case ZYDIS_MNEMONIC_MOVSW:
    case ZYDIS_MNEMONIC_MOVSD: return second_to_first();
    case ZYDIS_MNEMONIC_XCHG: {
        const Move there = second_to_first().at(0);
        return {there, {there.from, there.to, there.size}};
    }
    case ZYDIS_MNEMONIC_LODSB:
    case ZYDIS_MNEMONIC_LODSW:
    case ZYDIS_MNEMONIC_LODSD:
    case ZYDIS_MNEMONIC_STOSB:
    case ZYDIS_MNEMONIC_STOSW:
    case ZYDIS_MNEMONIC_STOSD: return instruction.is_repeated() ? std::vector<Move>() : second_to_first();
    case ZYDIS_MNEMONIC_PUSH: return one_move(stack_top, end_of(operands[0]), word);
    case ZYDIS_MNEMONIC_POP: return one_move(end_of(operands[0]), stack_top, word);
    case ZYDIS_MNEMONIC_PUSHA:
    case ZYDIS_MNEMONIC_PUSHAD: return pushing_registers(word);
    case ZYDIS_MNEMONIC_POPA:
    case ZYDIS_MNEMONIC_POPAD: return reversed(pushing_registers(word));
    case ZYDIS_MNEMONIC_PUSHF:
    case ZYDIS_MNEMONIC_PUSHFD: return pushing_flags(word);
    case ZYDIS_MNEMONIC_POPF:
    case ZYDIS_MNEMONIC_POPFD: return reversed(pushing_flags(word));
    default: return {};
    }
}

} // namespace

MoveEffect move_effect(const Instruction& instruction) {
    if (!instruction.is_supported()) return {};
    MoveEffect effect{moves_of(instruction)};
    for (const ZydisDecodedOperand& operand : instruction.operands) {
        if (operand.type == ZYDIS_OPERAND_TYPE_MEMORY)
            effect.steered_by |= bytes_of(operand.mem.base) | bytes_of(operand.mem.index);
    }
    if (instruction.is_repeated()) effect.steered_by |= bytes_of(ZYDIS_REGISTER_ECX);
    return effect;
}

} // namespace podlift::lifter
