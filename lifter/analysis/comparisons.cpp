#include "lifter/analysis/comparisons.hpp"

#include <algorithm>

#include "lifter/analysis/register_bits.hpp"
#include "lifter/isa/flag_effect.hpp"
#include "lifter/isa/register_effect.hpp"

namespace podlift::lifter {
namespace {

// A reader should find the comparison without searching for it.
constexpr std::size_t most_between = 8;

bool is_patched(const Site& site) { return site.patched_immediate || site.patched_displacement || site.patched_opcode; }

bool has_one_register_twice(const Operation& instruction) {
    return instruction.operands[0].is_register() && instruction.operands[0].reg == instruction.operands[1].reg;
}

// A compiler warns of a comparison that has only one answer, such as whether an unsigned value is below zero.
bool is_always_the_same(Condition condition, u32 constant, u32 sign) {
    using enum Condition;
    const u32 highest = sign | (sign - 1);
    switch (condition) {
    case b:
    case ae: return (constant & highest) == 0;
    case be:
    case a: return (constant & highest) == highest;
    case l:
    case ge: return (constant & highest) == sign;
    case le:
    case g: return (constant & highest) == sign - 1;
    default: return false;
    }
}

bool tells(const Site& setter, Comparison comparison, Condition condition) {
    using enum Condition;
    if (condition == o || condition == no || condition == p || condition == np) return false;
    const bool is_of_zero = condition == e || condition == ne, is_of_sign = condition == s || condition == ns;
    const std::optional<u32> constant = constant_of(setter);
    switch (comparison) {
    case Comparison::difference:
        if (is_of_sign) return constant == 0;
        return !constant || !is_always_the_same(condition, *constant, sign_bit(setter.instruction->operands[0]));
    case Comparison::common_bits: return is_of_zero;
    case Comparison::logical_result: return condition != b && condition != ae;
    case Comparison::result: return is_of_zero || is_of_sign;
    }
    return false;
}

// What a condition reads in the place of the flags.
struct Sources {
    RegisterBytes registers;
    bool has_memory = false;
};

Sources sources_of(const Operation& setter, Comparison comparison) {
    const bool has_two = comparison == Comparison::difference || comparison == Comparison::common_bits;
    Sources sources;
    for (const Operand& operand : setter.visible().first(has_two ? 2 : 1)) {
        sources.registers |= bytes_of(operand.reg) | bytes_of(operand.memory.base) | bytes_of(operand.memory.index);
        sources.has_memory |= operand.is_memory();
    }
    return sources;
}

bool disturbs(const Operation& instruction, const Sources& sources) {
    const bool stores = instruction.is_port_access() ||
                        std::ranges::any_of(instruction.operands,
                                            [](const Operand& each) { return each.is_accessed && each.is_written; });
    return register_effect(instruction).writes.overlaps(sources.registers) || (stores && sources.has_memory);
}

// The one instruction that control can have come from, if it is an ordinary one.
const Site* only_predecessor(const Blocks& blocks, Address address) {
    const Block& block = blocks.at(address);
    if (block.has_other_way_in || block.predecessors.size() != 1) return nullptr;
    const Site* const site = blocks.at(block.predecessors[0]).sites[0];
    return plain_successors(*site).empty() ? nullptr : site;
}

} // namespace

std::optional<Comparison> comparison_of(const Site& setter) {
    if (is_patched(setter)) return std::nullopt;
    const Operation& instruction = *setter.instruction;
    switch (instruction.kind) {
    case Kind::cmp: return has_one_register_twice(instruction) ? std::nullopt : std::optional(Comparison::difference);
    case Kind::test: return has_one_register_twice(instruction) ? Comparison::logical_result : Comparison::common_bits;
    case Kind::and_:
    case Kind::or_:
    case Kind::xor_: return Comparison::logical_result;
    case Kind::add:
    case Kind::sub:
    case Kind::inc:
    case Kind::dec:
    case Kind::neg: return Comparison::result;
    case Kind::shl:
    case Kind::shr:
    case Kind::sar: return constant_of(setter).value_or(0) % 32 == 0 ? std::nullopt : std::optional(Comparison::result);
    default: return std::nullopt;
    }
}

std::optional<PlainCondition> plain_condition(const Blocks& blocks, const Site& reader) {
    if (!reader.instruction || !reader.instruction->condition || reader.instruction->is_x87() || is_patched(reader))
        return std::nullopt;
    PlainCondition found;
    for (const Site* site = &reader; found.between.size() <= most_between; found.between.push_back(site->address)) {
        site = only_predecessor(blocks, site->address);
        if (site == nullptr) return std::nullopt;
        const FlagEffect effect = flag_effect(*site->instruction);
        if (((effect.defines | effect.undefines) & arithmetic_flags) == 0) continue;

        const std::optional<Comparison> comparison = comparison_of(*site);
        if (!comparison || !tells(*site, *comparison, *reader.instruction->condition)) return std::nullopt;
        const Sources sources = sources_of(*site->instruction, *comparison);
        const auto is_in_the_way = [&](Address each) {
            return disturbs(*blocks.at(each).sites[0]->instruction, sources);
        };
        if (std::ranges::any_of(found.between, is_in_the_way)) return std::nullopt;
        found.setter = site;
        return found;
    }
    return std::nullopt;
}

} // namespace podlift::lifter
