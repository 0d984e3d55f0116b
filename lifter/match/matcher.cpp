#include "lifter/match/matcher.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "lifter/match/pairing.hpp"

namespace podlift::lifter::match {
namespace {

constexpr std::size_t most_named_candidates = 6;

std::string candidates_text(const std::set<Address>& candidates) {
    if (candidates.size() == 1) return fmt::format("it may be {:#x}, but too little confirms it", *candidates.begin());
    const std::size_t shown = std::min(candidates.size(), most_named_candidates);
    return fmt::format("it may be any of {:#x}{}",
                       fmt::join(candidates.begin(), std::next(candidates.begin(), shown), ", "),
                       shown < candidates.size() ? fmt::format(" and {} more", candidates.size() - shown) : "");
}

// A branch that is alike on both sides has still changed if it leads to another row.
void mark_redirected_branches(std::vector<Row>& rows, Code& before, Code& after) {
    std::unordered_map<const Op*, const Op*> partners;
    std::unordered_set<const Op*> paired;
    for (const Row& row : rows) {
        if (row.fit < Row::Fit::certain) continue;
        partners[row.before] = row.after;
        paired.insert(row.after);
    }
    for (Row& row : rows) {
        if (row.fit == Row::Fit::differs || !row.before->target || row.before->flow == Flow::call) continue;
        const auto expected = partners.find(before.past_padding(*row.before->target));
        const Op* actual = after.past_padding(*row.after->target);
        if (expected != partners.end() && paired.contains(actual) && expected->second != actual)
            row.fit = Row::Fit::differs;
    }
}

} // namespace

const char* name_of(Status status) {
    constexpr const char* names[] = {"identical", "changed", "ambiguous", "not-found"};
    return names[static_cast<int>(status)];
}

Matcher::Matcher(const Image& before, const Image& after, const std::set<Address>& listed, CodeHints hints)
    : before_(before, after),
      after_(after, before),
      pairs_(before_, after_),
      listed_(listed),
      hints_(std::move(hints)) {
    std::erase_if(listed_, [this](Address entry) { return !has_code_at(entry); });
    add_listed();
    pair_routines(pairs_);
    addresses_.emplace(pairs_);
    for (const SurveyedRoutine& routine : after_.routines) {
        if (pairs_.partner(routine) == nullptr) unpaired_shapes_.emplace(routine.shape, &routine);
    }
}

bool Matcher::has_code_at(Address entry) {
    auto bytes = old_image().bytes_at(entry);
    bytes = bytes.first(std::min<std::size_t>(bytes.size(), 2));
    const bool is_filler =
        std::ranges::all_of(bytes, [&](u8 byte) { return byte == bytes[0] && (byte == 0 || byte == 0xcc); });
    return !is_filler && before_.code.past_padding(entry) != nullptr;
}

// A survey can miss an entry in either build, so listed routines are also looked for byte by byte.
void Matcher::add_listed() {
    std::unordered_set<u64> new_shapes;
    for (const SurveyedRoutine& routine : after_.routines) new_shapes.insert(routine.shape);
    std::vector<const SurveyedRoutine*> wanted;
    for (const Address entry : listed_) {
        const SurveyedRoutine& routine = before_.add(entry);
        if (routine.is_inner || !new_shapes.contains(routine.shape)) wanted.push_back(&routine);
    }
    after_.add_lookalikes(wanted, before_);
    before_.add_lookalikes(wanted, before_);
}

// Unlike the survey's guesses, these are certainly routines of their own. All else that is reached must be compared.
bool Matcher::is_old_boundary(Address address) const {
    return listed_.contains(address) || before_.layout.called.contains(address);
}

bool Matcher::have_same_operands(const Op& before, const Op& after) const {
    bool agree = true;
    for_each_reference({&before, &after, Row::Fit::alike}, [&](const Reference& from, const Reference& to) {
        const bool is_local =
            from.kind == Reference::Kind::transfer && before.flow != Flow::call && !is_old_boundary(from.to);
        agree &= is_local || addresses_->agrees(from, to);
    });
    return agree;
}

bool Matcher::are_the_same(Address old_address, Address new_address) const {
    return addresses_->instruction(old_address) == new_address &&
           have_same_operands(*pairs_.before.code.at(old_address), *pairs_.after.code.at(new_address));
}

// Walks both routines in step, so it does not matter how the survey has cut them.
bool Matcher::is_identical(Address old_entry, Address new_entry) {
    std::unordered_map<const Op*, const Op*> seen;
    std::vector<Address> old_next, new_next;
    for (std::vector<std::pair<Address, Address>> work{{old_entry, new_entry}}; !work.empty();) {
        const Op *before = before_.code.past_padding(work.back().first),
                 *after = after_.code.past_padding(work.back().second);
        work.pop_back();
        if (before == nullptr || after == nullptr) {
            if (before != after) return false;
            continue;
        }
        const auto [known, is_new] = seen.emplace(before, after);
        if (known->second != after) return false;
        if (!is_new) continue;
        if (before->token != after->token || !have_same_operands(*before, *after)) return false;

        before_.successors(*before, old_next);
        after_.successors(*after, new_next);
        if (const auto hinted = hints_.targets.find(before->address);
            hinted != hints_.targets.end() && before->flow != Flow::call) {
            for (const Address target : hinted->second) {
                const auto moved = addresses_->place(target).address;
                if (!moved) return false;
                old_next.push_back(target);
                new_next.push_back(*moved);
            }
        }
        // A callee that has stopped returning, or begun to, is the callee's change.
        if (before->flow == Flow::call && old_next.size() != new_next.size()) continue;
        if (old_next.size() != new_next.size()) return false;
        for (std::size_t i = 0; i < old_next.size(); ++i) {
            const Op* next = before_.code.past_padding(old_next[i]);
            if (next == nullptr || next->address == old_entry || !is_old_boundary(next->address)) {
                work.emplace_back(old_next[i], new_next[i]);
            } else if (const Op* other = after_.code.past_padding(new_next[i]); before->flow != Flow::call) {
                if (other == nullptr || !addresses_->agrees({next->address}, {other->address})) return false;
            }
        }
    }
    return true;
}

std::vector<Row> Matcher::changes(Address old_entry, Address new_entry) {
    const auto is_new_boundary = [this](Address address) {
        const auto old_address =
            after_.find(address) != nullptr ? pairs_.counterpart(Side::after, address) : std::nullopt;
        return old_address ? is_old_boundary(*old_address) : after_.layout.called.contains(address);
    };
    const SurveyedRoutine before =
        before_.trace(old_entry, [this](Address address) { return is_old_boundary(address); });
    const SurveyedRoutine after = after_.trace(new_entry, is_new_boundary);
    std::vector<Row> rows = align(by_address(before.ops), by_address(after.ops));
    mark_redirected_branches(rows, before_.code, after_.code);
    for (Row& row : rows) {
        if (row.fit != Row::Fit::differs && !have_same_operands(*row.before, *row.after)) row.fit = Row::Fit::differs;
    }
    return rows;
}

std::set<Address> Matcher::changed_callees(const SurveyedRoutine& routine) {
    std::set<Address> changed;
    for (const Reference& link : routine.links) {
        if (link.kind != Reference::Kind::transfer || listed_.contains(link.to) || !is_old_boundary(link.to)) continue;
        const auto [known, is_new] = is_unchanged_.try_emplace(link.to);
        if (is_new) {
            auto moved = pairs_.counterpart(Side::before, link.to);
            if (!moved) moved = pairs_.mentions(Side::before).winner(link.to);
            known->second = moved && is_identical(link.to, *moved);
        }
        if (!known->second) changed.insert(link.to);
    }
    return changed;
}

Finding Matcher::explain_absence(const SurveyedRoutine& routine) const {
    Finding finding;
    for (auto [twin, end] = unpaired_shapes_.equal_range(routine.shape); twin != end; ++twin) {
        if (!pairs_.contradict(routine, *twin->second)) finding.candidates.insert(twin->second->entry);
    }
    if (const auto rivals = pairs_.candidates.find(&routine);
        finding.candidates.empty() && rivals != pairs_.candidates.end())
        finding.candidates = rivals->second;
    std::erase_if(finding.candidates, [this](Address entry) { return pairs_.partner(*after_.find(entry)) != nullptr; });
    if (finding.candidates.empty()) return {.reason = "nothing in the new build is like it"};
    finding.status = Status::ambiguous;
    finding.reason = candidates_text(finding.candidates);
    return finding;
}

Finding Matcher::find(Address entry) {
    if (!listed_.contains(entry)) return {.reason = fmt::format("the old build has no code at {:#x}", entry)};
    const SurveyedRoutine& routine = *before_.find(entry);
    const SurveyedRoutine* partner = pairs_.partner(routine);
    if (partner == nullptr) return explain_absence(routine);
    Finding finding{Status::identical, partner->entry};
    finding.changed_callees = changed_callees(routine);
    if (!is_identical(entry, partner->entry)) {
        finding.status = Status::changed;
        finding.rows = changes(entry, partner->entry);
    }
    return finding;
}

} // namespace podlift::lifter::match
