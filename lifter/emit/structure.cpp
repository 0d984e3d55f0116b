#include "lifter/emit/structure.hpp"
#include "lifter/emit/side_blocks.hpp"

#include <algorithm>
#include <map>
#include <ranges>

namespace podlift::lifter {
namespace {

using Index = std::size_t;

// A chain of early exits would otherwise drift off the page.
constexpr std::size_t deepest_nesting = 10;

// A pair of braces. Each instruction has two places for one: before its `at`, and after it.
struct Braces {
    enum class Kind { then, otherwise, loop, choice };

    static std::size_t before(Index instruction) { return 2 * instruction; }
    static std::size_t after(Index instruction) { return 2 * instruction + 1; }

    Kind kind = Kind::then;
    std::size_t open = 0, close = 0;
    Index jump = 0;

    bool holds(Index instruction) const { return open <= before(instruction) && before(instruction) < close; }
    bool holds(const Braces& other) const { return open <= other.open && other.close <= close; }
    bool crosses(const Braces& other) const {
        return open < other.close && other.open < close && !holds(other) && !other.holds(*this);
    }
    std::size_t length() const { return close - open; }
};

class Structurer {
public:
    Structurer(const Program& program, const Part& part, const std::vector<Address>& order) {
        for (const Address address : order) {
            index_[address] = positions_.size();
            positions_.push_back({&program.sites.at(address)});
        }
        for (Index i = 0; i + 1 < positions_.size(); ++i) {
            const Address next = site(i + 1).address;
            positions_[i].is_turned_round = site(i).flow == Flow::branch && fixed_target(site(i)) == next &&
                                            site(i).after() != next && index_.contains(site(i).after());
        }
        sources_.resize(positions_.size());
        for (Index i = 0; i < positions_.size(); ++i) {
            for (const Index next : successors(i)) sources_[next].push_back(i);
        }
        // No instruction has this index, so a way in is outside all braces.
        for (const Address way : part.ways_in) sources_[index_.at(way)].push_back(positions_.size());
    }

    std::vector<Position> run() {
        add_shortest_first(switches());
        add_shortest_first(loops_and_ifs());
        // From the top down, so that an else is there before the jumps within its `if` look for its end.
        for (Index i = 0; i < positions_.size(); ++i) {
            if (positions_[i].role == Role::plain && target_of(i)) find_role(i);
            if (positions_[i].role == Role::opens_if) add_else(i);
        }
        return finish();
    }

private:
    const Site& site(Index i) const { return *positions_[i].site; }

    std::vector<Index> successors(Index i) const {
        std::vector<Index> found;
        for (const Address next : site(i).successors()) {
            if (index_.contains(next)) found.push_back(index_.at(next));
        }
        std::ranges::sort(found);
        return found;
    }

    // Of a direct jump within the part, or of a branch that also falls into the next position.
    std::optional<Index> target_of(Index i) const {
        const Site& jump = site(i);
        if (positions_[i].is_turned_round) return index_.at(jump.after());
        const auto target = fixed_target(jump);
        if (!target || !index_.contains(*target)) return std::nullopt;
        const bool is_followed = i + 1 < positions_.size() && site(i + 1).address == jump.after();
        return jump.flow == Flow::jump || is_followed ? std::optional(index_.at(*target)) : std::nullopt;
    }

    // A jump back from code that merely lies further on is no loop.
    bool is_loop(Index first, Index last) const {
        std::vector<bool> is_reached(last - first + 1);
        for (std::vector<Index> waiting{first}; !waiting.empty();) {
            const Index i = waiting.back();
            waiting.pop_back();
            if (i < first || i > last || is_reached[i - first]) continue;
            is_reached[i - first] = true;
            std::ranges::copy(successors(i), std::back_inserter(waiting));
        }
        return is_reached.back();
    }

    // Nothing else may lead into it. A side block that several places share is the exception: the others go to its
    // label.
    bool may_be_side_of(const Braces& braces, Index source) const {
        if (positions_[source].is_turned_round) return true;
        for (Index i = (braces.open + 1) / 2; braces.holds(i); ++i) {
            if (std::ranges::any_of(sources_[i], [&](Index from) { return from != source && !braces.holds(from); }))
                return false;
        }
        return true;
    }

    std::vector<Braces> loops_and_ifs() const {
        std::vector<Braces> found;
        for (Index i = 0; i < positions_.size(); ++i) {
            const std::optional<Index> target = target_of(i);
            if (target && *target <= i && is_loop(*target, i)) {
                found.push_back({Braces::Kind::loop, Braces::before(*target), Braces::after(i), i});
            } else if (target && *target > i + 1 && site(i).flow == Flow::branch) {
                const Braces then{Braces::Kind::then, Braces::after(i), Braces::before(*target), i};
                if (may_be_side_of(then, i)) found.push_back(then);
            }
        }
        return found;
    }

    // A switch ends where most of its cases go, or else at the last of them.
    std::vector<Braces> switches() const {
        std::vector<Braces> found;
        for (Index i = 0; i < positions_.size(); ++i) {
            const Site& jump = site(i);
            if (jump.flow != Flow::jump || jump.instruction->flow() != Flow::jump || jump.instruction->is_far ||
                jump.patched_opcode || target_of(i))
                continue;
            const std::vector<Index> cases = successors(i);
            if (cases.size() < 2 || cases.back() <= i + 1) continue;
            // A default case may come first, but not a stretch of unrelated code.
            constexpr Index longest_default = 16;
            if (*std::ranges::upper_bound(cases, i) > i + 1 + longest_default) continue;
            std::map<Index, int> votes{{cases.back(), 0}};
            for (Index within = i + 1; within < cases.back(); ++within) {
                if (const auto target = target_of(within); target && *target >= cases.back()) ++votes[*target];
            }
            const Index end = std::ranges::max_element(votes, {}, [](const auto& vote) { return vote.second; })->first;
            found.push_back({Braces::Kind::choice, Braces::after(i), Braces::before(end), i});
        }
        return found;
    }

    bool fits(const Braces& added) const {
        std::vector<std::size_t> inner_closes;
        std::size_t outer = 0, deepest_inner = 0;
        for (const Braces& each : braces_) {
            if (each.crosses(added)) return false;
            if (each.holds(added)) {
                ++outer;
            } else if (added.holds(each)) {
                std::erase_if(inner_closes, [&](std::size_t close) { return close <= each.open; });
                inner_closes.push_back(each.close);
                deepest_inner = std::max(deepest_inner, inner_closes.size());
            }
        }
        return added.kind == Braces::Kind::loop ? outer + deepest_inner < 4 * deepest_nesting
                                                : outer + deepest_inner < deepest_nesting;
    }

    // They are kept in the order of the text.
    void add(const Braces& added, Role role) {
        const auto is_earlier = [](const Braces& a, const Braces& b) {
            return a.open != b.open ? a.open < b.open : a.close > b.close;
        };
        braces_.insert(std::ranges::upper_bound(braces_, added, is_earlier), added);
        positions_[added.jump].role = role;
    }

    void add_shortest_first(std::vector<Braces> candidates) {
        std::ranges::stable_sort(candidates, {}, &Braces::length);
        for (const Braces& each : candidates) {
            if (!fits(each)) continue;
            add(each, each.kind == Braces::Kind::loop   ? Role::closes_loop
                      : each.kind == Braces::Kind::then ? Role::opens_if
                                                        : Role::opens_switch);
        }
    }

    // The instruction that runs next when text that has begun earlier comes to this place. It skips an else.
    Index after_place(std::size_t place) const {
        const auto skipped = std::ranges::find_if(
            braces_, [&](const Braces& each) { return each.kind == Braces::Kind::otherwise && each.open == place; });
        return skipped == braces_.end() ? (place + 1) / 2 : after_place(skipped->close);
    }

    // Where a block that starts after `jump` can end, so that control goes on to `target`.
    std::optional<std::size_t> place_leading_to(Index target, Index jump) const {
        for (const Braces& each : braces_ | std::views::reverse) {
            const bool leads_there = each.kind != Braces::Kind::loop && after_place(each.close) == target;
            if (each.holds(jump) && leads_there) return each.close;
        }
        const std::size_t place = Braces::before(target);
        return target > jump && after_place(place) == target ? std::optional(place) : std::nullopt;
    }

    const Braces* innermost(Index i, std::initializer_list<Braces::Kind> kinds) const {
        for (const Braces& each : braces_ | std::views::reverse) {
            if (each.holds(i) && std::ranges::count(kinds, each.kind) != 0) return &each;
        }
        return nullptr;
    }

    // In a `do`, continue goes to the condition. An endless loop has its last `at` within the braces.
    Index continued_at(const Braces& loop) const {
        return site(loop.jump).flow == Flow::branch ? loop.jump : loop.open / 2;
    }

    void find_role(Index i) {
        const Index target = *target_of(i);
        const Braces* const loop = innermost(i, {Braces::Kind::loop});
        const Braces* const breakable = innermost(i, {Braces::Kind::loop, Braces::Kind::choice});
        const std::optional<std::size_t> end = place_leading_to(target, i);
        if (breakable != nullptr && after_place(breakable->close) == target) {
            positions_[i].role = Role::breaks;
        } else if (loop != nullptr && continued_at(*loop) == target) {
            positions_[i].role = Role::continues;
        } else if (end == Braces::before(i + 1)) {
            if (site(i).flow == Flow::jump) positions_[i].role = Role::falls_through;
        } else if (end && site(i).flow == Flow::branch) {
            const Braces then{Braces::Kind::then, Braces::after(i), *end, i};
            if (may_be_side_of(then, i) && fits(then)) add(then, Role::opens_if);
        }
    }

    void add_else(Index branch) {
        const Braces then = *std::ranges::find(braces_, branch, &Braces::jump);
        const Index jump = then.close / 2 - 1;
        const auto target = target_of(jump);
        if (!target || site(jump).flow != Flow::jump || positions_[jump].role != Role::plain) return;
        // Any other block that ends here counts on coming to the next instruction.
        if (std::ranges::count(braces_, then.close, &Braces::close) != 1) return;
        const Braces* const breakable = innermost(jump, {Braces::Kind::loop, Braces::Kind::choice});
        if (breakable != nullptr && after_place(breakable->close) == *target) return;

        const std::optional<std::size_t> end = place_leading_to(*target, branch);
        if (!end || *end <= then.close) return;
        const Braces otherwise{Braces::Kind::otherwise, then.close, *end, jump};
        if (may_be_side_of(otherwise, branch) && fits({then.kind, then.open, *end}) && fits(otherwise))
            add(otherwise, Role::opens_else);
    }

    void place_cases(const Braces& choice) {
        for (const Index target : successors(choice.jump)) {
            if (after_place(choice.close) == target) {
                positions_[choice.jump].breaking_targets.insert(site(target).address);
            } else if (innermost(target, {Braces::Kind::choice}) == &choice) {
                positions_[target].case_of = site(choice.jump).address;
            }
        }
    }

    std::vector<Position> finish() {
        for (const Braces& each : braces_) {
            if (each.kind == Braces::Kind::loop) {
                positions_[each.open / 2].loop_ends.push_back(&site(each.jump));
                continue;
            }
            ++positions_[each.close / 2].ends;
            if (each.kind == Braces::Kind::otherwise) positions_[each.open / 2].starts_else = true;
            if (each.kind == Braces::Kind::choice) place_cases(each);
        }
        return std::move(positions_);
    }

    std::vector<Position> positions_;
    std::map<Address, Index> index_;
    std::vector<std::vector<Index>> sources_;
    std::vector<Braces> braces_;
};

std::size_t count_gotos(const std::vector<Position>& positions) {
    return std::ranges::count_if(positions, [](const Position& position) {
        return position.role == Role::plain && fixed_target(*position.site);
    });
}

} // namespace

std::vector<Position> structure_of(const Program& program, const Part& part) {
    std::vector<Position> as_they_lie = Structurer(program, part, {part.body.begin(), part.body.end()}).run();
    const std::size_t jumps = std::ranges::count_if(
        part.body, [&](Address address) { return fixed_target(program.sites.at(address)).has_value(); });
    if (count_gotos(as_they_lie) * 3 <= jumps) return as_they_lie;
    std::vector<Position> moved = Structurer(program, part, with_side_blocks_in_place(program, part)).run();
    return count_gotos(moved) < count_gotos(as_they_lie) ? moved : as_they_lie;
}

} // namespace podlift::lifter
