#include "lifter/flow/x87_depth.hpp"

#include <algorithm>

#include "lifter/flow/x87_guards.hpp"
#include "lifter/isa/x87_forms.hpp"

namespace podlift::lifter {
namespace {

using Graph = std::map<Address, std::vector<Address>>;

std::set<Address> spread(std::set<Address> marked, Graph& edges) {
    for (std::vector<Address> work(marked.begin(), marked.end()); !work.empty();) {
        const Address from = work.back();
        work.pop_back();
        for (const Address to : edges[from]) {
            if (marked.insert(to).second) work.push_back(to);
        }
    }
    return marked;
}

bool goes_to_unknown_code(const Site& site) {
    return site.is_open || ((site.flow == Flow::call || site.flow == Flow::jump) && site.targets.empty());
}

// Walks one function, whose callees are done, with the stack's height before each instruction.
class HeightWalk {
public:
    HeightWalk(const Program& program, const Function& function) : program_(program), function_(function) {}

    std::optional<X87Depth> run() {
        reach(function_.entry, 0);
        while (consistent_ && !work_.empty()) {
            const Address address = work_.back();
            work_.pop_back();
            last_ = address;
            for (const Site* form : program_.sites.at(address).forms()) step(*form, heights_.at(address));
            if (depth_.inputs + depth_.peak > 8) consistent_ = false;
        }
        depth_.growth = exit_height_.value_or(0);
        return consistent_ ? std::optional(depth_) : std::nullopt;
    }

    const X87Heights& heights() const { return heights_; }

    // If there is no depth, this is the instruction at which that showed.
    Address last() const { return last_; }

private:
    void step(const Site& site, int height) {
        if (site.flow == Flow::stop || !site.instruction->is_supported()) return;
        const std::optional<X87Depth> effect = x87_effect_of(*site.instruction);
        if (!effect || goes_to_unknown_code(site)) consistent_ = false;
        height = apply(effect.value_or(X87Depth{}), height);
        if (site.flow == Flow::ret) leave(height);
        for (const Address target : site.targets) {
            if (site.flow != Flow::call) {
                reach(target, height);
            } else if (const int after = call(target, height); site.continues) {
                reach(site.after(), after);
            }
        }
        if (site.continues && site.flow != Flow::call) reach(site.instruction->next(), height);
    }

    int apply(const X87Depth& effect, int height) {
        depth_.inputs = std::max(depth_.inputs, effect.inputs - height);
        depth_.peak = std::max(depth_.peak, height + effect.peak);
        return height + effect.growth;
    }

    int call(Address entry, int height) {
        const auto& effect = program_.functions.at(entry).x87_depth;
        if (!effect) consistent_ = false;
        return apply(effect.value_or(X87Depth{}), height);
    }

    void reach(Address address, int height) {
        if (!function_.body.contains(address)) {
            const int after = call(address, height);
            if (program_.functions.at(address).returns) leave(after);
            return;
        }
        const auto [known, is_new] = heights_.emplace(address, height);
        if (is_new) work_.push_back(address);
        if (known->second != height) consistent_ = false;
    }

    void leave(int height) {
        if (exit_height_.value_or(height) != height) consistent_ = false;
        exit_height_ = height;
    }

    const Program& program_;
    const Function& function_;
    X87Heights heights_;
    std::vector<Address> work_;
    std::optional<int> exit_height_;
    X87Depth depth_;
    Address last_ = 0;
    bool consistent_ = true;
};

} // namespace

void analyse_x87_depth(Program& program) {
    Graph callers, callees;
    std::set<Address> may_use_x87, sees_leavings;
    for (auto& [entry, function] : program.functions) {
        for (const auto* targets : {&function.callees, &function.tail_callees}) {
            for (const Address callee : *targets) {
                callers[callee].push_back(entry);
                callees[entry].push_back(callee);
            }
        }
        for (const Address address : function.body) {
            for (const Site* site : program.sites.at(address).forms()) {
                if (!site->instruction || !site->instruction->is_supported()) continue;
                const X87Form* form = x87_form(*site->instruction);
                function.has_x87 |= form != nullptr;
                function.has_mmx |= site->instruction->is_mmx();
                if (function.has_x87 || function.has_mmx || goes_to_unknown_code(*site)) may_use_x87.insert(entry);
                if (function.has_mmx || (form != nullptr && form->needs == X87Form::Needs::leavings))
                    sees_leavings.insert(entry);
            }
        }
    }
    may_use_x87 = spread(may_use_x87, callers);
    // The fast model does not keep popped registers, so nothing that runs alongside such code may use it.
    const std::set<Address> must_keep_leavings = spread(spread(sees_leavings, callers), callees);

    // Callees first. Functions that use the x87 in a cycle of calls never become ready, and keep no depth.
    std::map<Address, std::size_t> callees_left;
    std::vector<Address> ready;
    for (const auto& [entry, function] : program.functions) {
        callees_left[entry] = may_use_x87.contains(entry) ? callees[entry].size() : 0;
        if (callees_left[entry] == 0) ready.push_back(entry);
    }
    while (!ready.empty()) {
        Function& function = program.functions.at(ready.back());
        ready.pop_back();
        function.x87_depth = may_use_x87.contains(function.entry) ? HeightWalk(program, function).run() : X87Depth{};
        function.fast_x87 = function.has_x87 && function.x87_depth && !must_keep_leavings.contains(function.entry) &&
                            function.x87_depth->inputs + function.x87_depth->peak > 0;
        for (const Address caller : callers[function.entry]) {
            if (may_use_x87.contains(caller) && --callees_left[caller] == 0) ready.push_back(caller);
        }
    }
    for (auto& [entry, function] : program.functions) {
        if (!function.has_x87 || function.fast_x87) continue;
        HeightWalk walk(program, function);
        if (walk.run()) continue;
        function.fast_x87 = !must_keep_leavings.contains(entry) && x87_guards(program, function);
        if (!function.fast_x87) function.x87_obstacle = walk.last();
    }
}

X87Heights x87_heights(const Program& program, const Function& function) {
    HeightWalk walk(program, function);
    return function.fast_x87 && walk.run() ? walk.heights() : X87Heights();
}

} // namespace podlift::lifter
