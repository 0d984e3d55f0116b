#include "lifter/analysis/vicinities.hpp"

#include <algorithm>

#include "lifter/isa/register_effect.hpp"

namespace podlift::lifter {
namespace {

// Fewer would not repay the line that says so.
constexpr std::size_t fewest_accesses = 6;
constexpr int farthest = 1024;

// Accesses through one register, by their distances from its value before the first.
struct Series {
    Register base;
    Address first = 0, last = 0;
    std::vector<int> distances;
    int moved = 0; // what has been added to the register since
};

std::optional<int> small(u32 value) {
    const auto number = static_cast<int>(value);
    return number > -farthest && number < farthest ? std::optional(number) : std::nullopt;
}

// What the instruction adds to the register, if that is all that it does to it.
std::optional<int> step_of(const Site& site, Register base) {
    const Operation& instruction = *site.instruction;
    if (!register_effect(instruction).writes.overlaps(bytes_of(base))) return 0;
    if (instruction.visible().empty() || instruction.operands[0].reg != base || site.patched_immediate)
        return std::nullopt;
    if (instruction.kind == Kind::inc) return 1;
    if (instruction.kind == Kind::dec) return -1;
    const bool is_sum = instruction.kind == Kind::add || instruction.kind == Kind::sub;
    if (!is_sum || !instruction.operands[1].is_immediate()) return std::nullopt;
    const u32 value = instruction.operands[1].value;
    return small(instruction.kind == Kind::add ? value : 0 - value);
}

// The runtime looks up the stack by itself.
RegisterBytes stack_pointers_of(const Program& program, const Function& function) {
    const bool has_frame = std::ranges::any_of(function.body, [&](Address address) {
        const std::optional<Operation>& instruction = program.sites.at(address).instruction;
        return instruction && instruction->kind == Kind::mov && instruction->operands[0].reg == reg::ebp &&
               instruction->operands[1].reg == reg::esp;
    });
    return bytes_of(reg::esp) | bytes_of(has_frame ? reg::ebp : reg::none);
}

class SeriesFinder {
public:
    SeriesFinder(const Program& program, const Function& function, bool of_writes)
        : stack_pointers_(stack_pointers_of(program, function)), of_writes_(of_writes) {
        std::set<Address> joins{function.entry};
        for (const Address address : function.body) {
            const Site& site = program.sites.at(address);
            joins.insert(site.targets.begin(), site.targets.end());
        }
        for (const Address address : function.body) {
            const Site& site = program.sites.at(address);
            const bool goes_on = (site.flow == Flow::next || site.flow == Flow::branch) && !site.patched_opcode;
            if (joins.contains(address) || !goes_on) end_all();
            if (goes_on) step(site);
        }
        end_all();
    }

    // Of those that overlap, the longest is kept.
    std::vector<Series> best() {
        std::ranges::stable_sort(ended_, std::greater(), [](const Series& each) { return each.distances.size(); });
        std::vector<Series> chosen;
        for (const Series& each : ended_) {
            const auto overlaps = [&](const Series& other) {
                return each.first <= other.last && other.first <= each.last;
            };
            if (std::ranges::none_of(chosen, overlaps)) chosen.push_back(each);
        }
        return chosen;
    }

private:
    void step(const Site& site) {
        if (const Operand* operand = site.instruction->visible_memory(); operand != nullptr && counts(site, *operand)) {
            const Register base = operand->memory.base;
            Series& series = open_.try_emplace(base, Series{base, site.address}).first->second;
            series.last = site.address;
            series.distances.push_back(series.moved + static_cast<int>(operand->memory.displacement));
        }
        for (auto each = open_.begin(); each != open_.end();) {
            const std::optional<int> added = step_of(site, each->first);
            each->second.moved += added.value_or(0);
            if (!added) end(each->second);
            each = added ? std::next(each) : open_.erase(each);
        }
    }

    bool counts(const Site& site, const Operand& operand) const {
        const MemoryPlace& place = operand.memory;
        return operand.is_accessed && (of_writes_ ? operand.is_written : operand.is_read) && place.base.bits == 32 &&
               !stack_pointers_.overlaps(bytes_of(place.base)) && !place.index && place.is_flat() &&
               small(place.displacement) && !site.patched_displacement;
    }

    void end(const Series& series) {
        if (series.distances.size() >= fewest_accesses) ended_.push_back(series);
    }

    void end_all() {
        for (const auto& [base, series] : open_) end(series);
        open_.clear();
    }

    RegisterBytes stack_pointers_;
    bool of_writes_;
    std::map<Register, Series> open_;
    std::vector<Series> ended_;
};

} // namespace

std::multimap<Address, Vicinity> vicinities_in(const Program& program, const Function& function) {
    std::multimap<Address, Vicinity> vicinities;
    for (const bool of_writes : {false, true}) {
        for (const Series& series : SeriesFinder(program, function, of_writes).best())
            vicinities.emplace(series.first,
                               Vicinity{series.base, std::min(std::ranges::min(series.distances), 0), of_writes});
    }
    return vicinities;
}

} // namespace podlift::lifter
