#include <fmt/format.h>

#include <bit>
#include <cmath>

#include "harness/faults/operand_value.hpp"
#include "harness/tools/explain/slips.hpp"

namespace podlift::harness {
namespace {

using lifter::Kind;
using lifter::Operand;
using lifter::Operation;

Patch patch_of(Address address, u64 value, u32 size) {
    const auto bytes = std::bit_cast<std::array<u8, 8>>(value);
    return {address, {bytes.begin(), bytes.begin() + size}};
}

std::set<u32> near_misses(u32 value, unsigned bits) {
    const u32 mask = ~0U >> (32 - bits);
    std::set<u32> misses;
    for (const u32 miss : {value + 1, value - 1, value + 2, value - 2, value * 2, value * 2 + 1, value / 2, value << 4,
                           value >> 4, value << 8, value >> 8, -value, 0U})
        misses.insert(miss & mask);
    misses.erase(value & mask);
    return misses;
}

void add_other_immediates(const Operation& instruction, std::vector<Slip>& slips) {
    const lifter::Encoding::Field& field = instruction.encoding.immediates[0];
    const auto add = [&](const char* kind, const std::string& what, u32 value) {
        slips.push_back({kind,
                         what,
                         {instruction.address},
                         {},
                         {patch_of(instruction.address + field.offset, value, field.bits / 8)}});
    };
    if (!instruction.is_shift_or_rotate()) {
        for (const u32 miss : near_misses(field.value, field.bits))
            add("constant", fmt::format("has the constant {:#x}", miss), miss);
        return;
    }
    for (u32 count = 1; count < instruction.operands[0].bits; ++count) {
        if (count != field.value) add("shift", fmt::format("shifts by {}", count), count);
    }
}

void add_other_fields(const Operation& instruction, std::vector<Slip>& slips) {
    const lifter::Encoding::Field& field = instruction.encoding.displacement;
    for (const int distance : {1, -1, 2, -2, 4, -4, 8, -8, 16, -16}) {
        slips.push_back({"offset",
                         fmt::format("has {:+} added to its offset", distance),
                         {instruction.address},
                         {},
                         {patch_of(instruction.address + field.offset, field.value + distance, field.bits / 8)}});
    }
}

// A constant in memory is a literal in a hand port.
void add_other_values(const Operation& instruction, const Operand& operand, const Space& memory,
                      std::vector<Slip>& slips) {
    const Address address = operand.memory.displacement;
    u64 bits = 0;
    if (operand.size() > sizeof bits || !memory.read(address, {reinterpret_cast<u8*>(&bits), operand.size()})) return;
    const auto add = [&](const std::string& value, u64 other) {
        slips.push_back(
            {"constant", "reads " + value, {instruction.address}, {}, {patch_of(address, other, operand.size())}});
    };
    const lifter::X87Form* const form = x87_form(instruction);
    using enum lifter::X87Form::Operands;
    if (form == nullptr || (form->operands != real && form->operands != real_arithmetic)) {
        if (operand.bits > 32) return;
        for (const u32 miss : near_misses(static_cast<u32>(bits), operand.bits)) add(fmt::format("{:#x}", miss), miss);
        return;
    }
    const double value =
        operand.bits == 32 ? std::bit_cast<float>(static_cast<u32>(bits)) : std::bit_cast<double>(bits);
    for (const double miss :
         {value + 1, value - 1, value * 2, value / 2, -value, 0.0, 1 / (1 / value + 1), 1 / (1 / value - 1)}) {
        const auto as_float = static_cast<float>(miss);
        if (miss == value || !std::isfinite(as_float)) continue;
        add(fmt::format("{:g}", miss), operand.bits == 32 ? std::bit_cast<u32>(as_float) : std::bit_cast<u64>(miss));
    }
}

// Gives the product of a factor and 2^scale / n as if it had been divided by n, with `fraction` bits then cut off.
std::optional<i64> divided(i64 factor, i64 reciprocal, int scale, int fraction) {
    __extension__ using Wide = __int128;
    const i64 one = i64{1} << scale;
    const i64 divisor = reciprocal <= 0 ? 0 : (one + reciprocal / 2) / reciprocal;
    if (divisor == 0 || std::abs(one / divisor - reciprocal) > 1) return std::nullopt;
    return static_cast<i64>(Wide{factor} * one / (Wide{divisor} << fraction) << fraction);
}

} // namespace

void add_constant_slips(const lifter::Site& site, const Space& memory, std::vector<Slip>& slips) {
    const Operation& instruction = *site.instruction;
    if (instruction.encoding.immediates[0].bits != 0 && !site.patched_immediate)
        add_other_immediates(instruction, slips);
    const Operand* const operand = instruction.visible_memory();
    if (operand == nullptr || !operand->memory.is_flat()) return;
    if (!operand->memory.is_fixed() && instruction.encoding.displacement.bits != 0)
        add_other_fields(instruction, slips);
    if (operand->memory.is_fixed() && operand->is_accessed && !operand->is_written)
        add_other_values(instruction, *operand, memory, slips);
}

void add_reciprocal_slips(const Operation& instruction, std::vector<Slip>& slips) {
    if ((instruction.kind != Kind::imul && instruction.kind != Kind::mul) || instruction.operands[0].bits != 32) return;
    const std::size_t count = instruction.visible().size();
    // In the form with one operand, the second is the hidden eax.
    const OperandValue first(instruction, count == 3 ? 1 : 0), second(instruction, count == 3 ? 2 : 1);
    for (const auto& [scale, fraction] : {std::pair{16, 16}, {24, 24}, {30, 30}, {31, 31}, {31, 32}, {32, 32}}) {
        for (const bool is_first : {true, false}) {
            const auto alter = [=, scale = scale, fraction = fraction, is_signed = instruction.kind == Kind::imul,
                                to = OperandValue(instruction, 0)](const TamperedState& before, TamperedState& after) {
                const OperandValue &reciprocal = is_first ? first : second, &other = is_first ? second : first;
                const auto product = divided(is_signed ? other.read_signed(before) : other.read(before),
                                             reciprocal.read(before), scale, fraction);
                if (product && count != 1) to.write(after, *product);
                if (!product || count != 1) return;
                after.cpu.eax = static_cast<u32>(*product);
                after.cpu.edx = static_cast<u32>(*product >> 32);
            };
            slips.push_back({"division",
                             fmt::format("is a division, where its {} factor is 2^{} over the divisor{}",
                                         is_first ? "first" : "second", scale,
                                         fraction == scale ? "" : ", of which edx is the quotient"),
                             {instruction.address},
                             {{instruction, alter}}});
        }
    }
}

} // namespace podlift::harness
