#include "lifter/isa/move_effect.hpp"

#include <algorithm>
#include <bit>

namespace podlift::lifter {
namespace {

using enum Move::End::Kind;

constexpr Move::End stack_top{memory, 0};

// Nothing for an immediate, or a register that is not a general one.
std::optional<Move::End> end_of(const Operand& operand) {
    if (operand.is_memory()) return Move::End{memory, 0};
    if (!operand.reg.is_general()) return std::nullopt;
    return Move::End{register_byte, static_cast<unsigned>(std::countr_zero(bytes_of(operand.reg).mask()))};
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
    std::vector<Move> moves;
    for (unsigned number = 0; number < 8; ++number) {
        if (number != reg::esp.number)
            moves.push_back({{memory, (7 - number) * word}, {register_byte, 4 * number}, word});
    }
    return moves;
}

std::vector<Move> pushing_flags(unsigned word) {
    constexpr unsigned cf = 0, pf = 2, af = 4, zf = 6, sf = 7, df = 10, of = 11, nt = 14, ac = 18, id = 21;
    std::vector<Move> moves;
    for (const unsigned bit : {cf, pf, af, zf, sf, df, of, nt, ac, id}) {
        if (bit / 8 < word) moves.push_back({{memory, bit / 8}, {flag, bit}});
    }
    return moves;
}

std::vector<Move> moves_of(const Operation& instruction) {
    const auto& operands = instruction.operands;
    const unsigned word = instruction.operand_width / 8;
    const auto second_to_first = [&] {
        return one_move(end_of(operands[0]), end_of(operands[1]), std::min(operands[0].bits, operands[1].bits) / 8);
    };
    switch (instruction.kind) {
    case Kind::mov:
    case Kind::movzx:
    case Kind::movs: return second_to_first();
    case Kind::xchg: {
        const Move there = second_to_first().at(0);
        return {there, {there.from, there.to, there.size}};
    }
    case Kind::lods:
    case Kind::stos: return instruction.is_repeated() ? std::vector<Move>() : second_to_first();
    case Kind::push: return one_move(stack_top, end_of(operands[0]), word);
    case Kind::pop: return one_move(end_of(operands[0]), stack_top, word);
    case Kind::pusha:
    case Kind::pushad: return pushing_registers(word);
    case Kind::popa:
    case Kind::popad: return reversed(pushing_registers(word));
    case Kind::pushf: return pushing_flags(word);
    case Kind::popf: return reversed(pushing_flags(word));
    default: return {};
    }
}

} // namespace

MoveEffect move_effect(const Operation& instruction) {
    if (!instruction.is_supported()) return {};
    MoveEffect effect{moves_of(instruction)};
    for (const Operand& operand : instruction.operands) {
        if (operand.is_memory()) effect.steered_by |= bytes_of(operand.memory.base) | bytes_of(operand.memory.index);
    }
    if (instruction.is_repeated()) effect.steered_by |= bytes_of(reg::ecx);
    return effect;
}

} // namespace podlift::lifter
