#include "lifter/flow/stack_height.hpp"

#include <algorithm>
#include <utility>

#include "lifter/isa/register_effect.hpp"

namespace podlift::lifter {
namespace {

using Height = std::int64_t; // the distance of esp from where it was at entry

constexpr Height dword = 4, most_expected_pops = 32 * dword;
constexpr int deepest_return = 4; // callers that one return may pass
constexpr int instructions_before_cleaning = 4;

// What a function does to its caller's stack.
struct StackEffect {
    u32 pops = 0;
    Height overshoot = 0; // how far above its own return address it may take another
};
using StackEffects = std::map<Address, StackEffect>;

bool moves_esp(const Operation& instruction) {
    return register_effect(instruction).writes.overlaps(bytes_of(reg::esp));
}

bool is_unknown_call(const Site& site) { return site.flow == Flow::call && (site.is_open || site.targets.empty()); }

class HeightWalk {
public:
    enum class UnknownCallees { pop_nothing, pop_their_arguments };

    HeightWalk(const Program& program, const StackEffects& effects, const Function& function, UnknownCallees unknown)
        : program_(program), effects_(effects), unknown_(unknown) {
        for (const Address address : function.body) note_restored(program.sites.at(address));
        // A loop that pushes would have no end of heights.
        constexpr std::size_t most_heights = 3;
        std::map<Address, std::set<std::optional<Height>>> seen;
        for (std::vector<std::pair<Address, State>> work{{function.entry, {}}}; !work.empty();) {
            const Site& site = program.sites.at(work.back().first);
            State state = work.back().second;
            work.pop_back();
            if (!site.instruction || site.flow == Flow::stop) continue;
            step(site, state);
            for (const Address next : site.successors()) {
                if (function.body.contains(next) && seen[next].size() < most_heights &&
                    seen[next].insert(state.height).second)
                    work.emplace_back(next, state);
                if (function.tail_callees.contains(next)) leave(state, effects.at(next).overshoot);
            }
        }
    }

    Height overshoot = 0;
    bool is_balanced = true; // Every return is seen to find its address by counting alone.
    std::map<Address, u16> expected_pops;

private:
    struct State {
        std::optional<Height> height = 0;
        std::optional<Height> frame; // the height that ebp holds
        Height arguments = 0;        // bytes that were pushed for a call to come
        RegisterBytes changed;
        bool is_restored = false; // esp has been loaded from somewhere
        bool is_foreign = false;  // and that was not this function's frame pointer
    };

    void note_restored(const Site& site) {
        if (site.instruction && (site.instruction->kind == Kind::pop || site.instruction->kind == Kind::leave))
            restored_ |= register_effect(*site.instruction).writes;
    }

    void step(const Site& site, State& state) {
        const Operation& instruction = *site.instruction;
        if (site.flow == Flow::ret) return leave(state, 0);
        if (site.flow == Flow::call) return call(site, state);
        if (moves_esp(instruction)) follow_esp(instruction, state);
        const RegisterBytes written = register_effect(instruction).writes;
        state.changed |= written;
        if (!written.overlaps(bytes_of(reg::ebp))) return;
        const bool makes_frame = instruction.kind == Kind::mov && instruction.operands[1].reg == reg::esp;
        if (instruction.kind != Kind::enter) state.frame = makes_frame ? state.height : std::nullopt;
    }

    void leave(const State& state, Height further) {
        is_balanced &= state.height == 0 && !state.is_restored;
        overshoot = std::max(overshoot, state.height ? *state.height + further : state.is_foreign ? dword : 0);
    }

    static void move(State& state, Height distance) {
        if (state.height) *state.height += distance;
        state.arguments = distance > 0 ? std::max<Height>(state.arguments - distance, 0) : 0;
    }

    void push(const Operation& instruction, State& state) const {
        const RegisterBytes source = bytes_of(instruction.operands[0].reg);
        const bool saves = state.arguments == 0 && source.overlaps(restored_) && !source.overlaps(state.changed);
        const Height size = instruction.operand_width / 8, arguments = saves ? 0 : state.arguments + size;
        move(state, -size);
        state.arguments = arguments;
    }

    static void restore(State& state, std::optional<Height> height, Height distance) {
        state.is_restored = true;
        state.is_foreign = !height;
        state.height = height ? std::optional(*height + distance) : std::nullopt;
        state.arguments = 0;
    }

    void follow_esp(const Operation& instruction, State& state) const {
        const Height word = instruction.operand_width / 8;
        const Operand& source = instruction.operands[instruction.operands.size() > 1 ? 1 : 0];
        const auto constant =
            static_cast<std::int32_t>(source.is_immediate() ? source.value : source.memory.displacement);
        if (instruction.kind == Kind::push) return push(instruction, state);
        if (const auto change = stack_change(instruction)) return move(state, *change);
        switch (instruction.kind) {
        case Kind::leave: return restore(state, state.frame, word);
        case Kind::enter:
            move(state, -word);
            state.frame = state.height;
            return move(state, -Height{instruction.operands[0].value});
        case Kind::add:
        case Kind::sub:
            if (source.is_immediate()) return move(state, instruction.kind == Kind::add ? constant : -Height{constant});
            break;
        case Kind::lea:
            if (source.memory.base == reg::esp && !source.memory.index) return move(state, constant);
            if (source.memory.base == reg::ebp && !source.memory.index) return restore(state, state.frame, constant);
            break;
        case Kind::mov:
            if (source.reg == reg::ebp) return restore(state, state.frame, 0);
            if (source.is_memory()) return restore(state, std::nullopt, 0);
            break;
        default: break;
        }
        state.height.reset();
    }

    void call(const Site& site, State& state) {
        state.changed |= bytes_of(reg::eax);
        if (is_unknown_call(site)) {
            const Height pops = unknown_ == UnknownCallees::pop_nothing ? 0 : guess_pops(site, state.arguments);
            expected_pops[site.address] = static_cast<u16>(pops);
            return move(state, pops);
        }
        const StackEffect& callee = effects_.at(*site.targets.begin());
        if (callee.overshoot > 0 && state.height)
            overshoot = std::max(overshoot, *state.height - dword + callee.overshoot);
        move(state, callee.pops);
    }

    Height guess_pops(const Site& call, Height pushed) const {
        const Site* site = program_.find(call.after());
        for (int i = 0; i < instructions_before_cleaning && site != nullptr && site->flow == Flow::next; ++i) {
            const Operation& instruction = *site->instruction;
            if (moves_esp(instruction)) {
                if (instruction.kind == Kind::add && pushed >= instruction.operands[1].value &&
                    !is_followed_by_return(*site))
                    return 0;
                // gcc stores the arguments into its frame, and takes back the room that the callee has popped.
                if (instruction.kind == Kind::sub && pushed == 0) pushed = instruction.operands[1].value;
                break;
            }
            site = program_.find(site->after());
        }
        return pushed % dword == 0 && pushed <= most_expected_pops ? pushed : 0;
    }

    // The `add esp` of an epilogue frees the locals, and not the last call's arguments.
    bool is_followed_by_return(const Site& site) const {
        const Site* const next = program_.find(site.after());
        return next != nullptr && next->flow == Flow::ret;
    }

    const Program& program_;
    const StackEffects& effects_;
    UnknownCallees unknown_;
    RegisterBytes restored_;
};

StackEffects pops_of_functions(const Program& program) {
    StackEffects effects;
    for (const auto& [entry, function] : program.functions) {
        StackEffect& effect = effects[entry];
        for (const Address address : function.body) {
            const Site& site = program.sites.at(address);
            if (site.flow == Flow::ret) effect.pops = arguments_popped_by(*site.instruction);
        }
    }
    // A thunk pops what its import does.
    for (const auto& [entry, function] : program.functions) {
        for (const Address callee : function.tail_callees)
            effects[entry].pops = std::max(effects[entry].pops, effects[callee].pops);
    }
    return effects;
}

} // namespace

void analyse_stack_heights(Program& program) {
    using enum HeightWalk::UnknownCallees;
    StackEffects effects = pops_of_functions(program);
    bool has_grown = true;
    for (int depth = 0; depth < deepest_return && std::exchange(has_grown, false); ++depth) {
        for (const auto& [entry, function] : program.functions) {
            const HeightWalk plain(program, effects, function, pop_nothing);
            has_grown |= std::exchange(effects[entry].overshoot, plain.overshoot) != plain.overshoot;
            if (depth > 0 || plain.is_balanced || plain.expected_pops.empty()) continue;
            const HeightWalk popping(program, effects, function, pop_their_arguments);
            for (const auto& [call, pops] : popping.expected_pops) program.sites.at(call).expected_pops = pops;
        }
    }
    for (auto& [address, site] : program.sites) {
        if (site.flow != Flow::call || site.targets.size() != 1) continue;
        const auto callee = effects.find(*site.targets.begin());
        site.may_be_passed = callee != effects.end() && callee->second.overshoot > 0;
    }
}

} // namespace podlift::lifter
