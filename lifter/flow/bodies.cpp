#include "lifter/flow/bodies.hpp"

#include <algorithm>
#include <functional>
#include <vector>

namespace podlift::lifter {
namespace {

// Grows a function's body through those of its tail callees that are only labels.
class BodyBuilder {
public:
    BodyBuilder(const Program& program, const Boundaries& boundaries, Function function)
        : program_(program), boundaries_(boundaries), function_(std::move(function)) {}

    Function run() {
        while (const auto labels = next_labels()) {
            for (const Address label : *labels) absorb(program_.functions.at(label));
        }
        // A guess is no longer one if a site names it.
        std::erase_if(function_.guessed_callees, [&](Address guess) {
            return function_.tail_callees.contains(guess) || !function_.callees.insert(guess).second;
        });
        return std::move(function_);
    }

private:
    std::optional<std::set<Address>> next_labels() const {
        std::set<Address> labels;
        if (function_.tail_callees.empty()) return std::nullopt;
        for (const Address address : function_.body) {
            const Site& site = program_.sites.at(address);
            for (const Address next : site.successors()) {
                if (function_.tail_callees.contains(next) && !labels.contains(next) && is_label(site, next))
                    labels.insert(next);
            }
        }
        return labels.empty() ? std::nullopt : std::optional(labels);
    }

    void absorb(const Function& part) {
        function_.body.insert(part.body.begin(), part.body.end());
        function_.callees.insert(part.callees.begin(), part.callees.end());
        function_.guessed_callees.insert(part.guessed_callees.begin(), part.guessed_callees.end());
        function_.tail_callees.insert(part.tail_callees.begin(), part.tail_callees.end());
        std::erase_if(function_.tail_callees, [&](Address callee) { return function_.body.contains(callee); });
    }

    bool is_thunk_to(Address jump, Address target) const {
        const auto found = boundaries_.pointed_to.find(jump);
        return found != boundaries_.pointed_to.end() && found->second.contains(target);
    }

    bool is_label(const Site& from, Address to) const {
        if (boundaries_.routines.contains(to) || is_thunk_to(from.address, to)) {
            return reaches(to, [&](const Function& part) { return part.body.contains(from.address); });
        }
        if (has_computed_target(from) && from.targets.contains(to)) return true;
        // What follows a call may be another routine, if the callee never comes back from this call.
        if (from.flow != Flow::call && from.continues && to == from.after()) return true;
        return reaches(to, [&](const Function& part) { return rejoins(part) || has_computed_jump_to(part, to); });
    }

    bool has_computed_jump_to(const Function& part, Address target) const {
        return std::ranges::any_of(part.body, [&](Address address) {
            const Site& site = program_.sites.at(address);
            return site.flow != Flow::call && has_computed_target(site) && site.targets.contains(target) &&
                   !is_thunk_to(address, target);
        });
    }

    bool rejoins(const Function& part) const {
        return std::ranges::any_of(part.body, [&](Address address) {
            // Two routines that end in the same thunk are still two.
            const auto thunk = boundaries_.pointed_to.find(address);
            const bool is_thunk = thunk != boundaries_.pointed_to.end() && !thunk->second.empty();
            return function_.body.contains(address) && !is_thunk;
        });
    }

    // Whether jumps lead from `start` to a function that `is_goal` accepts, without passing this function's entry.
    bool reaches(Address start, const std::function<bool(const Function&)>& is_goal) const {
        std::set<Address> seen{function_.entry, start};
        for (std::vector<Address> work{start}; !work.empty();) {
            const Function& part = program_.functions.at(work.back());
            work.pop_back();
            // An entry that is no boundary lies in the body of each function that jumps to it.
            if (part.body.contains(function_.entry)) continue;
            if (is_goal(part)) return true;
            for (const Address next : part.tail_callees) {
                if (seen.insert(next).second) work.push_back(next);
            }
        }
        return false;
    }

    const Program& program_;
    const Boundaries& boundaries_;
    Function function_;
};

} // namespace

bool has_computed_target(const Site& site) {
    if (site.flow == Flow::next || site.flow == Flow::stop) return false;
    return !site.instruction->direct_target() || site.patched_immediate;
}

void settle_bodies(Program& program, const std::set<Address>& entries, const Boundaries& boundaries) {
    std::map<Address, Function> settled;
    for (std::vector<Address> work(entries.begin(), entries.end()); !work.empty();) {
        const Address entry = work.back();
        work.pop_back();
        if (settled.contains(entry)) continue;
        const Function& function = settled[entry] = BodyBuilder(program, boundaries, program.functions.at(entry)).run();
        work.insert(work.end(), function.callees.begin(), function.callees.end());
        work.insert(work.end(), function.tail_callees.begin(), function.tail_callees.end());
    }
    program.functions = std::move(settled);
}

} // namespace podlift::lifter
