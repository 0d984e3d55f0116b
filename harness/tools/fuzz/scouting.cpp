#include "harness/tools/fuzz/scouting.hpp"

#include <algorithm>

namespace podlift::harness {
namespace {

constexpr u64 cases_always_scouted = 1000;

bool is_about_the_path(const lifter::Expectation& expectation) {
    return expectation.kind == lifter::Expectation::Kind::reached;
}

// Of every run of the instruction, whatever its count: a count of 0 defines nothing, and the highest leaves most open.
lifter::FlagEffect worst_effect(const lifter::Site& site) {
    const lifter::Operation& instruction = *site.instruction;
    if (site.flow == lifter::Flow::call || instruction.restores_flags()) return {.undefines = eflags::arithmetic};
    if (instruction.saves_flags()) return {.reads = eflags::arithmetic};
    using enum lifter::CountSource;
    const auto source = count_source(instruction);
    if (source == none || source == one) return flag_effect(instruction);
    if (source == immediate && !site.patched_immediate)
        return flag_effect(instruction, instruction.encoding.immediates[0].value);
    const lifter::FlagEffect highest = flag_effect(instruction, 31);
    return {.reads = highest.reads, .undefines = highest.undefines};
}

// Reaching every instruction does not settle this: it can depend on the way there, or on a count.
bool may_read_undefined_flags(const lifter::Program& program, const std::set<Address>& instructions) {
    std::map<Address, u32> undefined;
    for (std::vector<Address> work(instructions.begin(), instructions.end()); !work.empty();) {
        const lifter::Site& site = program.sites.at(work.back());
        work.pop_back();
        if (!site.instruction) continue;
        const lifter::FlagEffect effect = worst_effect(site);
        const u32 before = undefined[site.address];
        if ((effect.reads & before) != 0 || has_undefined_result(*site.instruction, 31)) return true;
        const auto come_to = [&](Address next, u32 flags) {
            if (!instructions.contains(next) || (flags & ~undefined[next]) == 0) return;
            undefined[next] |= flags;
            work.push_back(next);
        };
        for (const Address next : site.successors()) come_to(next, (before & ~effect.defines) | effect.undefines);
        if (site.flow != lifter::Flow::call) continue;
        for (const Address callee : site.targets) come_to(callee, before);
    }
    return false;
}

} // namespace

Scouting::Scouting(const Subject& subject, const Routine& routine, OracleKind oracle)
    : is_always_needed_(oracle != OracleKind::native || std::ranges::any_of(routine.entry->expect, is_about_the_path)),
      unreached_(subject.program().own_instructions(*routine.address)) {
    unreached_.merge(subject.program().callee_instructions(*routine.address));
    is_always_needed_ = is_always_needed_ || may_read_undefined_flags(subject.program(), unreached_);
}

Finding Scouting::run(Trial& trial, const Case& start, const TrialRules& rules) {
    if (!is_always_needed_ && unreached_.empty() && scouted_ >= cases_always_scouted) {
        trial.oracle.is_scouted = false;
        Finding finding = trial.run(start, rules);
        trial.oracle.is_scouted = true;
        if (finding.kind == Finding::Kind::agreed) {
            ++agreed_alone_;
            return finding;
        }
        is_always_needed_ = ++run_again_ > agreed_alone_ + 16; // it does not pay
    }
    Finding finding = trial.run(start, rules);
    if (!is_always_needed_) note(finding, trial.oracle);
    return finding;
}

void Scouting::note(const Finding& scouted, Oracle& oracle) {
    ++scouted_;
    for (const Address address : oracle.path().reached) unreached_.erase(address);
    is_always_needed_ = scouted.kind != Finding::Kind::agreed || oracle.has_relied_on_scout();
}

} // namespace podlift::harness
