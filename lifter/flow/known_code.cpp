#include "lifter/flow/known_code.hpp"

namespace podlift::lifter {

std::vector<const Operation*> KnownCode::predecessors(const Operation& instruction) const {
    std::vector<const Operation*> before;
    if (const auto found = predecessors_.find(instruction.address); found != predecessors_.end()) {
        for (const Address address : found->second) before.push_back(instruction_at(address));
    }
    return before;
}

const Operation* KnownCode::instruction_at(Address address) const {
    const Site* site = program_.find(address);
    return site != nullptr && site->instruction ? &*site->instruction : nullptr;
}

CallEffect KnownCode::effect_of_call(const Operation& call) const {
    const Site& site = program_.sites.at(call.address);
    if (site.targets.size() != 1 || site.is_open) return {};
    const Function& callee = program_.functions.at(*site.targets.begin());
    if (image_.import_at(callee.entry) != nullptr) return {};
    const auto [known, is_new] = effects_.try_emplace({callee.entry, callee.body.size()});
    if (is_new) known->second = effect_of(callee);
    return known->second;
}

// A register that the function pops is taken to be restored, and what it calls to keep to the usual convention.
CallEffect KnownCode::effect_of(const Function& function) const {
    RegisterBytes written, restored;
    bool calls = !function.tail_callees.empty();
    std::set<u32> pops;
    for (const Address address : function.body) {
        const Site& site = program_.sites.at(address);
        if (!site.instruction) continue;
        const Operation& instruction = *site.instruction;
        const Kind kind = instruction.kind;
        const bool restores = kind == Kind::pop || kind == Kind::popad || kind == Kind::leave;
        (restores ? restored : written) |= register_effect(instruction).writes;
        calls |= site.flow == Flow::call || site.is_open;
        if (kind == Kind::ret) pops.insert(arguments_popped_by(instruction));
    }
    CallEffect effect;
    // Compilers also pop the scratch registers just to free the stack.
    effect.writes = written.without(restored) | (calls ? scratch_registers : (written | restored) & scratch_registers);
    if (pops.size() == 1) effect.pops = *pops.begin();
    return effect;
}

bool KnownCode::is_patched(ByteRange range) const {
    const auto hinted = patched_.lower_bound(range.begin);
    return (hinted != patched_.end() && range.contains(*hinted)) || !stores_into(range).empty();
}

bool KnownCode::overlaps_instruction(ByteRange range) const {
    auto after = program_.sites.lower_bound(range.end);
    if (after == program_.sites.begin()) return false;
    const Site& site = (--after)->second;
    return site.instruction && site.instruction->next() > range.begin;
}

bool KnownCode::is_inside_instruction(Address address) const {
    return !program_.sites.contains(address) && overlaps_instruction({address, address + 1});
}

} // namespace podlift::lifter
