#include "lifter/match/pairs.hpp"

#include <algorithm>

namespace podlift::lifter::match {

void Votes::add(Address from, Address to) {
    Tally& tally = tallies_[from];
    const auto found = std::ranges::find(tally, to, &Tally::value_type::first);
    if (found == tally.end()) {
        tally.emplace_back(to, 1);
    } else {
        ++found->second;
    }
}

const Votes::Tally& Votes::of(Address from) const {
    static const Tally none;
    const auto found = tallies_.find(from);
    return found == tallies_.end() ? none : found->second;
}

unsigned Votes::count(Address from, Address to) const {
    const Tally& tally = of(from);
    const auto found = std::ranges::find(tally, to, &Tally::value_type::first);
    return found == tally.end() ? 0 : found->second;
}

std::optional<Address> Votes::winner(Address from) const {
    const Tally& tally = of(from);
    unsigned total = 0;
    for (const auto& [to, count] : tally) total += count;
    for (const auto& [to, count] : tally) {
        if (2 * count > total) return to;
    }
    return std::nullopt;
}

const SurveyedRoutine* Pairs::partner(const SurveyedRoutine& routine) const {
    const auto found = partners_.find(&routine);
    return found == partners_.end() ? nullptr : found->second;
}

std::optional<Address> Pairs::counterpart(Side side, Address address) const {
    const SurveyedRoutine* routine = build(side).find(address);
    if (routine == nullptr) return mentions(side).winner(address);
    const SurveyedRoutine* other = partner(*routine);
    return other == nullptr ? std::nullopt : std::optional(other->entry);
}

bool Pairs::contradict(const SurveyedRoutine& old_routine, const SurveyedRoutine& new_routine) const {
    if (old_routine.labels != new_routine.labels) return true;
    for (std::size_t i = 0; i < old_routine.links.size(); ++i) {
        const Address from = old_routine.links[i].to, to = new_routine.links[i].to;
        if (old_routine.links[i].kind == Reference::Kind::possible && from == to) continue;
        if (old_routine.links[i].label != 0) continue; // linkers merge equal constants, or do not
        if (counterpart(Side::before, from).value_or(to) != to || counterpart(Side::after, to).value_or(from) != from)
            return true;
    }
    return false;
}

bool Pairs::are_free_and_identical(const SurveyedRoutine& old_routine, const SurveyedRoutine& new_routine) const {
    return old_routine.shape == new_routine.shape && partner(old_routine) == nullptr &&
           partner(new_routine) == nullptr && !contradict(old_routine, new_routine);
}

void Pairs::join_if_identical(const SurveyedRoutine& old_routine, const SurveyedRoutine& new_routine) {
    if (are_free_and_identical(old_routine, new_routine)) join(old_routine, new_routine);
}

void Pairs::join(const SurveyedRoutine& old_routine, const SurveyedRoutine& new_routine) {
    if (partner(old_routine) != nullptr || partner(new_routine) != nullptr) return;
    learn_from(old_routine, new_routine);
    while (!leads_.empty()) {
        const auto [from, to] = leads_.back();
        leads_.pop_back();
        const SurveyedRoutine *old_callee = before.find(from), *new_callee = after.find(to);
        if (old_callee == nullptr || new_callee == nullptr) {
            follow_pointers(from, to);
        } else if (are_free_and_identical(*old_callee, *new_callee)) {
            learn_from(*old_callee, *new_callee);
        }
    }
}

void Pairs::part(const SurveyedRoutine& old_routine) {
    partners_.erase(partner(old_routine));
    partners_.erase(&old_routine);
}

void Pairs::learn_from(const SurveyedRoutine& old_routine, const SurveyedRoutine& new_routine) {
    partners_[&old_routine] = &new_routine;
    partners_[&new_routine] = &old_routine;
    if (!learned_.emplace(&old_routine, &new_routine).second) return;
    if (old_routine.shape == new_routine.shape) {
        for (std::size_t i = 0; i < old_routine.links.size(); ++i)
            mention(old_routine.links[i].to, new_routine.links[i].to);
        return;
    }
    for (const Row& row : rows_of(old_routine, new_routine)) {
        if (row.fit != Row::Fit::anchored) continue;
        for_each_reference(row, [&](const Reference& from, const Reference& to) {
            if (from.label == to.label && row.before->flow != Flow::branch) mention(from.to, to.to);
        });
    }
}

void Pairs::mention(Address from, Address to) {
    mentions_[0].add(from, to);
    mentions_[1].add(to, from);
    leads_.emplace_back(from, to);
}

// Two tables of routines that paired code uses alike pair their entries, if all of those have the same shapes.
// A table ends where the code names other data.
void Pairs::follow_pointers(Address from, Address to) {
    if (!before.code.pointer_at(from) || !followed_.insert(from).second) return;
    if (named_data_.empty()) {
        for (const SurveyedRoutine& routine : before.routines) {
            for (const Reference& link : routine.links) named_data_.insert(link.to);
        }
    }
    std::vector<std::pair<Address, Address>> entries;
    for (u32 offset = 0; offset == 0 || !named_data_.contains(from + offset); offset += 4) {
        const auto old_target = before.code.pointer_at(from + offset), new_target = after.code.pointer_at(to + offset);
        if (old_target.has_value() != new_target.has_value()) return;
        if (!old_target) break;
        const SurveyedRoutine *old_routine = before.find(*old_target), *new_routine = after.find(*new_target);
        if (old_routine == nullptr && new_routine == nullptr) {
            if (offset == 0) entries.emplace_back(*old_target, *new_target); // a variable that points to data
            break;
        }
        if (old_routine == nullptr || new_routine == nullptr) return;
        if (old_routine->shape != new_routine->shape && partner(*old_routine) != new_routine) {
            followed_.erase(from);
            return;
        }
        entries.emplace_back(*old_target, *new_target);
    }
    for (const auto& [old_target, new_target] : entries) mention(old_target, new_target);
}

} // namespace podlift::lifter::match
