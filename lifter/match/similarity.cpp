#include "lifter/match/similarity.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include "lifter/match/link_order.hpp"

namespace podlift::lifter::match {
namespace {

constexpr std::size_t most_holders = 24; // of a phrase that still tells routines apart
constexpr std::size_t most_proposals = 8, largest_gap = 400;
constexpr std::size_t fewest_ops_in_gap = 6, fewest_ops_alone = 10;
constexpr std::size_t small_routine = 16; // prologue and epilogue make any two of this size much alike

// The likeness that is needed, by what else speaks for a pair.
constexpr double if_mentioned_in_gap = 0.3, if_mentioned = 0.5, if_in_gap = 0.6, if_alone = 0.75;
constexpr double worth_showing = 0.5;
// What those add to a pair's rank, and how far the best must be ahead.
constexpr double mention_bonus = 0.3, gap_bonus = 0.15, place_bonus = 0.12, links_bonus = 0.2, clear_lead = 0.1;

std::vector<u32> phrases_of(const SurveyedRoutine& routine) {
    std::vector<u32> phrases;
    const Ops ops = by_address(routine.ops);
    for (std::size_t i = 0; i + 3 <= ops.size(); ++i)
        phrases.push_back(mix(mix(ops[i]->token, ops[i + 1]->token), ops[i + 2]->token) >> 32);
    for (const Reference& link : routine.links) {
        if (link.label != 0) phrases.push_back(link.label);
    }
    std::ranges::sort(phrases);
    phrases.erase(std::ranges::unique(phrases).begin(), phrases.end());
    return phrases;
}

std::size_t count_common(const std::vector<u32>& a, const std::vector<u32>& b) {
    std::vector<u32> common;
    std::ranges::set_intersection(a, b, std::back_inserter(common));
    return common.size();
}

// A routine's returns say how much it pops.
std::set<u64> returns_of(const SurveyedRoutine& routine) {
    std::set<u64> tokens;
    for (const Op* op : routine.ops) {
        if (op->flow == Flow::ret) tokens.insert(op->token);
    }
    return tokens;
}

// The two highest ranks among a routine's proposals.
struct Lead {
    double best = -1, second = -1;

    void add(double rank) {
        second = std::max(second, std::min(best, rank));
        best = std::max(best, rank);
    }
    bool is_held_by(double rank) const { return rank - second >= clear_lead; }
};

} // namespace

const std::vector<u32>& Similarity::features(const SurveyedRoutine& routine) {
    const auto [place, is_new] = features_.try_emplace(&routine);
    std::vector<u32>& features = place->second;
    if (!is_new) return features;
    u16 previous = 0;
    for (const Op* op : by_address(routine.ops)) {
        features.push_back(op->token >> 32);
        features.push_back(u32{std::exchange(previous, op->mnemonic)} << 16 | op->mnemonic);
    }
    for (const Reference& link : routine.links) {
        if (link.label != 0) features.insert(features.end(), 2, link.label);
    }
    std::ranges::sort(features);
    return features;
}

double Similarity::between(const SurveyedRoutine& a, const SurveyedRoutine& b) {
    const std::vector<u32>&first = features(a), &second = features(b);
    return 2.0 * count_common(first, second) / std::max<std::size_t>(first.size() + second.size(), 1);
}

// New routines, paired or not, with those that share most first.
std::vector<const SurveyedRoutine*> Similarity::sharing_rare_code(const SurveyedRoutine& routine) {
    const auto [place, is_new] = sharing_.try_emplace(&routine);
    if (!is_new) return place->second;
    const auto& routines = pairs_.after.routines;
    if (phrases_.empty()) {
        for (u32 number = 0; number < routines.size(); ++number) {
            for (const u32 phrase : phrases_of(routines[number])) phrases_.emplace_back(phrase, number);
        }
        std::ranges::sort(phrases_);
    }
    std::map<u32, int> shared;
    for (const u32 phrase : phrases_of(routine)) {
        const auto holders = std::ranges::equal_range(phrases_, phrase, {}, &std::pair<u32, u32>::first);
        if (holders.size() > most_holders) continue;
        for (const auto& holder : holders) ++shared[holder.second];
    }
    std::vector<std::pair<int, u32>> ranked;
    for (const auto& [number, count] : shared) ranked.emplace_back(-count, number);
    std::ranges::sort(ranked);
    ranked.resize(std::min(ranked.size(), most_holders));
    for (const auto& [count, number] : ranked) place->second.push_back(&routines[number]);
    return place->second;
}

// Scores from -1 to 1 whether the two name the same known routines and data.
double Similarity::agreement_of_links(const SurveyedRoutine& before, const SurveyedRoutine& after) const {
    std::set<Address> expected, present;
    for (const Reference& link : before.links) {
        if (const auto counterpart = pairs_.counterpart(Side::before, link.to)) expected.insert(*counterpart);
    }
    for (const Reference& link : after.links) {
        if (pairs_.counterpart(Side::after, link.to)) present.insert(link.to);
    }
    const std::size_t total = expected.size() + present.size();
    const auto common = std::ranges::count_if(expected, [&](Address address) { return present.contains(address); });
    return total == 0 ? 0 : 4.0 * common / total - 1;
}

std::vector<Similarity::Proposal> Similarity::proposals() {
    std::map<std::pair<Address, Address>, Proposal> found;
    Proposal ignored;
    const auto propose = [&](const SurveyedRoutine& before, const SurveyedRoutine* after) -> Proposal& {
        if (after == nullptr || pairs_.partner(*after) != nullptr) return ignored;
        return found.try_emplace({before.entry, after->entry}, Proposal{&before, after}).first->second;
    };
    for (const SurveyedRoutine& routine : pairs_.before.routines) {
        if (pairs_.partner(routine) != nullptr) continue;
        for (const auto& [address, count] : pairs_.mentions(Side::before).of(routine.entry))
            propose(routine, pairs_.after.find(address)).is_mentioned = true;
        std::size_t count = 0;
        for (const SurveyedRoutine* other : sharing_rare_code(routine)) {
            if (pairs_.partner(*other) == nullptr && count++ < most_proposals) propose(routine, other);
        }
    }
    for (const Gap& gap : find_gaps(pairs_)) {
        if (gap.before.size() * gap.after.size() > largest_gap) continue;
        for (const SurveyedRoutine* before : gap.before) {
            for (const SurveyedRoutine* after : gap.after) propose(*before, after).is_in_gap = true;
        }
        // Twins that have all changed alike are still in their places. Those that have not are for pair_by_order.
        for (std::size_t i = 0; gap.before.size() == gap.after.size() && i < gap.before.size(); ++i)
            propose(*gap.before[i], gap.after[i]).is_in_place = gap.before[i]->shape != gap.after[i]->shape;
    }
    std::vector<Proposal> proposals;
    for (auto& [entries, proposal] : found) {
        proposal.likeness = between(*proposal.before, *proposal.after);
        if (proposal.likeness < if_mentioned_in_gap) continue;
        proposal.rank = proposal.likeness + mention_bonus * proposal.is_mentioned + gap_bonus * proposal.is_in_gap +
                        place_bonus * proposal.is_in_place +
                        links_bonus * agreement_of_links(*proposal.before, *proposal.after);
        proposals.push_back(proposal);
    }
    return proposals;
}

bool Similarity::is_convincing(const Proposal& proposal) {
    const SurveyedRoutine &before = *proposal.before, &after = *proposal.after;
    if (proposal.is_mentioned) {
        const bool is_mutual = pairs_.mentions(Side::before).winner(before.entry) == after.entry &&
                               pairs_.mentions(Side::after).winner(after.entry) == before.entry;
        return is_mutual && proposal.likeness >= (proposal.is_in_gap ? if_mentioned_in_gap : if_mentioned);
    }
    // The old routine's callers call something else in the new build.
    if (!pairs_.mentions(Side::before).of(before.entry).empty() ||
        !pairs_.mentions(Side::after).of(after.entry).empty())
        return false;
    const std::size_t size = std::min(before.ops.size(), after.ops.size());
    const double agreement = agreement_of_links(before, after);
    if (agreement < 0 || returns_of(before) != returns_of(after)) return false;
    // A compiler may have split the routine, and left its entry to a stub that jumps here.
    if (pairs_.before.layout.jumped_to.contains(before.entry) != pairs_.after.layout.jumped_to.contains(after.entry))
        return false;
    if (proposal.is_in_gap)
        return size >= fewest_ops_in_gap && proposal.likeness >= (size < small_routine ? if_alone : if_in_gap);
    if (size < fewest_ops_alone || proposal.likeness < if_alone) return false;
    // In a family of routines that are all much alike, one may have gone and another come.
    return std::ranges::none_of(sharing_rare_code(before), [&](const SurveyedRoutine* sibling) {
        return sibling != &after && between(before, *sibling) >= proposal.likeness &&
               agreement_of_links(before, *sibling) >= agreement;
    });
}

void Similarity::pair_changed() {
    const std::vector<Proposal> all = proposals();
    std::unordered_map<const SurveyedRoutine*, Lead> leads;
    for (const Proposal& proposal : all) {
        leads[proposal.before].add(proposal.rank);
        leads[proposal.after].add(proposal.rank);
    }
    pairs_.candidates.clear();
    std::vector<const Proposal*> accepted;
    for (const Proposal& proposal : all) {
        const Lead& own = leads[proposal.before];
        if (own.is_held_by(proposal.rank) && leads[proposal.after].is_held_by(proposal.rank) && is_convincing(proposal))
            accepted.push_back(&proposal);
        if (proposal.likeness >= worth_showing && own.best - proposal.rank < clear_lead)
            pairs_.candidates[proposal.before].insert(proposal.after->entry);
    }
    for (const Proposal* proposal : accepted) pairs_.join(*proposal->before, *proposal->after);
}

} // namespace podlift::lifter::match
