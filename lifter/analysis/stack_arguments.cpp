#include "lifter/analysis/stack_arguments.hpp"

#include <algorithm>

#include "lifter/isa/register_effect.hpp"

namespace podlift::lifter {
namespace {

constexpr int max_distance_before = 60, max_distance_after = 4;

// A linker's thunk is one jump, or two instructions in a procedure linkage table.
bool leads_to(const Program& program, Address target, Address import) {
    if (target == import) return true;
    const Function& function = program.functions.at(target);
    return function.body.size() <= 2 && function.tail_callees.contains(import);
}

bool moves_esp(const Operation& instruction) {
    return register_effect(instruction).writes.overlaps(bytes_of(reg::esp));
}

const Site* site_before(const Program& program, Address address) {
    const auto place = program.sites.find(address);
    if (place == program.sites.begin() || program.functions.contains(address)) return nullptr;
    const Site& before = std::prev(place)->second;
    return before.flow == Flow::next && before.instruction->next() == address ? &before : nullptr;
}

// What `add esp` or some pops take off the stack straight after the call.
std::optional<u32> dwords_removed(const Program& program, const Site& call) {
    u32 popped = 0;
    const Site* site = program.find(call.instruction->next());
    for (int distance = 0; distance < max_distance_after && site != nullptr && site->flow == Flow::next; ++distance) {
        const Operation& instruction = *site->instruction;
        if (instruction.kind == Kind::add && moves_esp(instruction) && instruction.operands[1].is_immediate())
            return popped + instruction.operands[1].value / 4;
        const RegisterBytes discarded = bytes_of(reg::ecx) | bytes_of(reg::edx);
        if (instruction.kind == Kind::pop && register_effect(instruction).writes.overlaps(discarded)) {
            ++popped;
        } else if (moves_esp(instruction)) {
            break;
        }
        site = program.find(instruction.next());
    }
    return popped == 0 ? std::nullopt : std::optional(popped);
}

bool saves_a_register(const Operation& push) { return bytes_of(push.operands[0].reg).overlaps(callee_saved_registers); }

void note_stores(const Operation& instruction, u32 pushed_later, std::set<u32>& filled) {
    for (const Operand& operand : instruction.visible()) {
        if (!operand.is_memory() || operand.memory.base != reg::esp || operand.memory.index || !operand.is_written)
            continue;
        for (u32 dword = 0; dword < operand.bits / 32U; ++dword)
            filled.insert(pushed_later + operand.memory.displacement / 4 + dword);
    }
}

u32 count_at(const Program& program, const Site& call) {
    const std::optional<u32> removed = dwords_removed(program, call);
    std::set<u32> filled;
    u32 pushed = 0;
    const Site* site = site_before(program, call.address);
    for (int distance = 0; distance < max_distance_before && site != nullptr; ++distance) {
        const Operation& instruction = *site->instruction;
        if (instruction.kind == Kind::push) {
            if (removed || pushed == 0 || !saves_a_register(instruction)) filled.insert(pushed);
            ++pushed;
        } else if (moves_esp(instruction)) {
            break;
        } else {
            note_stores(instruction, pushed, filled);
        }
        site = site_before(program, site->address);
    }
    u32 count = 0;
    while (filled.contains(count)) ++count;
    return std::min(count, removed.value_or(count));
}

} // namespace

u32 count_stack_arguments(const Program& program, Address import) {
    std::optional<u32> fewest;
    for (const auto& [address, site] : program.sites) {
        if (site.flow != Flow::call || site.targets.size() != 1 || !leads_to(program, *site.targets.begin(), import))
            continue;
        // A call whose arguments were pushed in another block says nothing.
        if (const u32 count = count_at(program, site); count > 0) fewest = std::min(count, fewest.value_or(count));
    }
    return fewest.value_or(0);
}

} // namespace podlift::lifter
