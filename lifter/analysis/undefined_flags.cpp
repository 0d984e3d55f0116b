#include "lifter/analysis/undefined_flags.hpp"

#include "lifter/analysis/register_bits.hpp"
#include "lifter/isa/flag_effect.hpp"

namespace podlift::lifter {
namespace {

constexpr u32 highest_count = 31;

// This holds whatever the count is: a count of 0 defines nothing, and the highest leaves most open.
FlagEffect worst_effect(const Site& site) {
    const Operation& instruction = *site.instruction;
    if (instruction.restores_flags()) return {.undefines = arithmetic_flags};
    if (instruction.saves_flags()) return {.reads = arithmetic_flags};
    const CountSource source = count_source(instruction);
    if (source == CountSource::none || source == CountSource::one) return flag_effect(instruction);
    if (const auto count = constant_of(site)) return flag_effect(instruction, *count);
    const FlagEffect highest = flag_effect(instruction, highest_count);
    return {.reads = highest.reads, .undefines = highest.undefines};
}

} // namespace

bool may_use_undefined(const Blocks& blocks) {
    bool is_used = false;
    const auto pass = [&](const Site& site, RegisterBits undefined) {
        if (!site.instruction) return undefined;
        const FlagEffect effect = worst_effect(site);
        is_used |= (effect.reads & undefined.flags) != 0 || has_undefined_result(*site.instruction, highest_count);
        undefined.flags = (undefined.flags & ~effect.defines) | effect.undefines;
        return undefined;
    };
    spread_facts(blocks, Direction::forward, RegisterBits{.flags = arithmetic_flags}, pass);
    return is_used;
}

} // namespace podlift::lifter
