#include "lifter/analysis/flag_plan.hpp"

#include "lifter/analysis/register_bits.hpp"

namespace podlift::lifter {
namespace {

// Period code sometimes reads a flag that an instruction has left undefined, and relies on its old value. So such an
// instruction ends only the life of a flag that nothing reads.
struct LiveFlags {
    u32 read = 0;
    u32 observed = 0; // by whatever runs after the function

    u32 all() const { return read | observed; }
    bool add(const LiveFlags& other) {
        const LiveFlags before = *this;
        read |= other.read;
        observed |= other.observed;
        return *this != before;
    }
    bool operator==(const LiveFlags&) const = default;
};

constexpr LiveFlags all_observed{.observed = arithmetic_flags};

using FlagsAtEntries = std::map<Address, LiveFlags>;

bool can_drop_flags(const Site& site) {
    if (!site.instruction || site.patched_opcode) return false;
    switch (site.instruction->kind) {
    case Kind::add:
    case Kind::sub:
    case Kind::inc:
    case Kind::dec:
    case Kind::neg:
    case Kind::cmp:
    case Kind::and_:
    case Kind::or_:
    case Kind::xor_:
    case Kind::test:
    case Kind::shl:
    case Kind::shr:
    case Kind::sar:
    case Kind::rol:
    case Kind::ror:
    case Kind::shld:
    case Kind::shrd:
    case Kind::mul:
    case Kind::imul: return true;
    default: return false;
    }
}

class FunctionPlanner {
public:
    FunctionPlanner(const Program& program, const Function& function, FlagsAtEntries& at_entries)
        : function_(function), at_entries_(at_entries), blocks_(single_instructions(program, function)) {}

    // False if the function needs no more flags at its entry than was known.
    bool plan(FlagPlan::Uses& uses) {
        uses.clear();
        for (const auto& [address, block] : blocks_) note_plain_condition(*block.sites[0], uses);
        const auto pass = [&](const Site& site, const LiveFlags& after) {
            return live_before(site, uses[site.address], after);
        };
        bool has_grown = false;
        for (const auto& [address, after] : spread_facts(blocks_, Direction::backward, all_observed, pass)) {
            const Site& site = *blocks_.at(address).sites[0];
            const LiveFlags before = pass(site, after);
            uses[address].kept = before.all();
            uses[address].drops_own = can_drop_flags(site) && !sets_any_of(*site.instruction, after);
            if (address == function_.entry) has_grown = at_entries_[address].add(before);
        }
        return has_grown;
    }

private:
    void note_plain_condition(const Site& site, FlagPlan::Uses& uses) const {
        std::optional<PlainCondition> condition = plain_condition(blocks_, site);
        if (!condition) return;
        uses[site.address].has_plain_condition = true;
        condition->between.push_back(site.address);
        for (const Address address : condition->between) {
            uses[address].setter = condition->setter;
            uses[address].implied |= flag_effect(*site.instruction).reads;
        }
    }

    // A count of 1 defines every flag that any count does.
    static bool sets_any_of(const Operation& instruction, const LiveFlags& live) {
        const FlagEffect effect = flag_effect(instruction);
        return (effect.defines & live.all()) != 0 || (effect.undefines & live.read) != 0;
    }

    LiveFlags live_before(const Site& site, const FlagUse& use, LiveFlags live) const {
        if (site.patched_opcode) return {arithmetic_flags, arithmetic_flags};
        if (!site.instruction) return live;
        const Operation& instruction = *site.instruction;
        // A shift by 0 leaves the flags as they were.
        const FlagEffect surely = flag_effect(instruction, constant_of(site).value_or(0));
        live.read &= ~surely.defines;
        live.observed &= ~(surely.defines | surely.undefines);
        if (!use.has_plain_condition) live.read |= flag_effect(instruction).reads & arithmetic_flags;
        if (instruction.saves_flags()) live.read = arithmetic_flags;

        const bool may_call_any = site.flow == Flow::call && (site.is_open || site.targets.empty());
        if (site.raises || may_call_any) live.add(all_observed);
        // What lives after a call also lives before it, since a stub may take the callee's place.
        for (const Address target : site.successors()) {
            if (!function_.body.contains(target)) live.add(at_entries_[target]);
        }
        for (const Address target : site.targets) {
            if (site.flow == Flow::call) live.add(at_entries_[target]);
        }
        return live;
    }

    const Function& function_;
    FlagsAtEntries& at_entries_;
    Blocks blocks_;
};

} // namespace

FlagPlan::FlagPlan(const Program& program) {
    std::map<Address, std::set<Address>> callers;
    std::set<Address> waiting;
    for (const auto& [entry, function] : program.functions) {
        waiting.insert(entry);
        for (const Address callee : function.callees) callers[callee].insert(entry);
        for (const Address callee : function.tail_callees) callers[callee].insert(entry);
    }
    FlagsAtEntries at_entries;
    while (!waiting.empty()) {
        const Address entry = waiting.extract(std::prev(waiting.end())).value();
        if (FunctionPlanner(program, program.functions.at(entry), at_entries).plan(uses_[entry]))
            waiting.insert(callers[entry].begin(), callers[entry].end());
    }
}

FlagPlan::Uses FlagPlan::in_any_function() const {
    Uses common;
    for (const auto& [entry, uses] : uses_) {
        for (const auto& [address, use] : uses) {
            FlagUse& shared = common.try_emplace(address, use).first->second;
            shared.kept &= use.kept;
            shared.drops_own |= use.drops_own;
            if (shared.setter != use.setter) shared = {shared.kept, shared.drops_own};
        }
    }
    return common;
}

} // namespace podlift::lifter
