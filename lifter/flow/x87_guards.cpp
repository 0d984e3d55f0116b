#include "lifter/flow/x87_guards.hpp"

#include <algorithm>

#include "lifter/isa/x87_forms.hpp"

namespace podlift::lifter {
namespace {

// Each costs the reader three lines.
constexpr std::size_t most_guards = 12;

using Effects = std::map<Address, X87Depth>;

bool is_none(const X87Depth& effect) { return effect.inputs == 0 && effect.peak == 0; }

// The user's body for an import may leave anything on the stack.
std::optional<X87Depth> effect_of_call(const Program& program, const Site& site) {
    if (site.is_open || site.targets.size() != 1) return std::nullopt;
    const Address callee = *site.targets.begin();
    const auto has_code = [&](Address entry) { return program.sites.at(entry).instruction.has_value(); };
    return std::ranges::all_of(program.call_tree(callee), has_code) ? program.functions.at(callee).x87_depth
                                                                    : std::nullopt;
}

// After a hand-over fxam could show the sign of a popped register, which the fast model does not keep.
bool can_run_fxam(const Program& program, const Function& function) {
    const auto is_fxam = [&](Address address) {
        const std::optional<Operation>& instruction = program.sites.at(address).instruction;
        return instruction && instruction->kind == Kind::fxam;
    };
    return std::ranges::any_of(program.call_tree(function.entry), [&](Address entry) {
        return std::ranges::any_of(program.functions.at(entry).body, is_fxam);
    });
}

std::optional<Effects> effects_in(const Program& program, const Function& function) {
    Effects effects;
    for (const Address address : function.body) {
        const Site& site = program.sites.at(address);
        if (site.patched_opcode || site.raises) return std::nullopt;
        const std::optional<X87Depth> effect = site.flow == Flow::stop   ? X87Depth{}
                                               : site.flow == Flow::call ? effect_of_call(program, site)
                                                                         : x87_effect_of(*site.instruction);
        if (!effect) return std::nullopt;
        effects[address] = *effect;
    }
    return effects;
}

// For each instruction, what it needs together with those that follow it straight on.
Effects needs_of_runs(const Program& program, const Effects& effects) {
    Effects needs = effects;
    for (auto each = needs.rbegin(); each != needs.rend(); ++each) {
        auto& [address, need] = *each;
        const Site& site = program.sites.at(address);
        if (site.flow != Flow::next || !needs.contains(site.after())) continue;
        const X87Depth& rest = needs.at(site.after());
        need.inputs = std::max(need.inputs, rest.inputs - need.growth);
        need.peak = std::max(need.peak, rest.peak + need.growth);
    }
    return needs;
}

// Nothing if some instruction could not run on any path, which means that the function takes more inputs.
std::optional<X87Guards> guards_for(const Program& program, Address entry, const Effects& effects, const Effects& needs,
                                    int inputs) {
    X87Guards guards{{inputs}};
    std::set<std::pair<Address, int>> seen;
    std::set<Address> passed;
    for (std::vector work{std::pair(entry, inputs)}; !work.empty();) {
        const auto [address, depth] = work.back();
        work.pop_back();
        if (!effects.contains(address) || !seen.emplace(address, depth).second) continue;
        const X87Depth& effect = effects.at(address);
        const X87Depth& need = is_none(effect) ? effect : needs.at(address);
        if (depth < need.inputs || depth + need.peak > x87_registers) {
            guards.needs[address] = need;
            continue;
        }
        passed.insert(address);
        guards.depth.peak = std::max(guards.depth.peak, depth + need.peak - inputs);
        for (const Address next : program.sites.at(address).successors())
            work.emplace_back(next, depth + effect.growth);
    }
    const auto is_passed = [&](const auto& guard) { return passed.contains(guard.first); };
    return std::ranges::all_of(guards.needs, is_passed) ? std::optional(guards) : std::nullopt;
}

} // namespace

std::optional<X87Depth> x87_effect_of(const Operation& instruction) {
    if (!instruction.is_supported()) return X87Depth{};
    if (instruction.is_mmx()) return std::nullopt;
    const X87Form* const form = x87_form(instruction);
    if (form == nullptr) return X87Depth{};
    if (form->needs != X87Form::Needs::nothing) return std::nullopt;
    const auto index = x87_register(instruction);
    const int reads = std::max(form->reads, index ? static_cast<int>(*index) + 1 : 0);
    return X87Depth{reads, std::max(form->own_growth, 0), form->growth()};
}

std::optional<X87Guards> x87_guards(const Program& program, const Function& function) {
    if (function.body.size() > longest_x87_function || can_run_fxam(program, function)) return std::nullopt;
    const std::optional<Effects> effects = effects_in(program, function);
    if (!effects) return std::nullopt;
    const Effects needs = needs_of_runs(program, *effects);
    for (int inputs = 0; inputs <= x87_registers; ++inputs) {
        if (auto guards = guards_for(program, function.entry, *effects, needs, inputs))
            return guards->needs.size() <= most_guards && !is_none(guards->depth) ? guards : std::nullopt;
    }
    return std::nullopt;
}

} // namespace podlift::lifter
