#include "lifter/match/address_map.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <utility>

namespace podlift::lifter::match {
namespace {

using enum Reference::Kind;

constexpr std::size_t first_changed_rank = 3;

std::size_t rank_of(Reference::Kind kind) { return kind == possible ? 2 : kind == pointer ? 1 : 0; }

const Section* section_of(const Image& image, Address address) {
    const auto holds = [&](const Section& section) { return address - section.address < section.size; };
    const auto found = std::ranges::find_if(image.sections, holds);
    return found == image.sections.end() ? nullptr : &*found;
}

} // namespace

AddressMap::AddressMap(const Pairs& pairs) : pairs_(pairs) {
    for (const SurveyedRoutine& routine : pairs.before.routines) {
        if (const SurveyedRoutine* partner = pairs.partner(routine)) learn(routine, *partner);
        for (const Reference& link : routine.links) {
            Reference::Kind& kind = named_.try_emplace(link.to, link.kind).first->second;
            kind = std::min(kind, link.kind);
        }
    }
    std::vector<Moved> all = std::exchange(instructions_, {});
    std::ranges::stable_sort(all, {}, &Moved::from);
    for (auto first = all.begin(), end = first; first != all.end(); first = end) {
        bool is_unanimous = true;
        for (; end != all.end() && end->from == first->from; ++end) is_unanimous &= end->to == first->to;
        if (is_unanimous) instructions_.push_back(*first);
    }
    for (const Moved& moved : instructions_) counterparts_.push_back(moved.to);
    std::ranges::stable_sort(counterparts_);
    find_landmarks();
}

void AddressMap::find_landmarks() {
    const Image& image = pairs_.before.code.image();
    for (const Reference::Kind kind : {operand, pointer, possible}) {
        for (const std::size_t first_rank : {std::size_t{0}, first_changed_rank}) {
            for (const auto& [from, tally] : votes_[first_rank + rank_of(kind)].all()) {
                const auto to = image.bytes_at(from).empty() ? std::nullopt : voted(from);
                if (!to) continue;
                // A constant stays where it is, and says nothing of its neighbours.
                if (kind != possible || *to != from) neighbours_[from] = *to;
                // What may be a constant counts only if it has moved as other data has, or has the same string.
                if (kind != possible) shifts_.insert(*to - from);
                if (kind != possible || labelled_.contains(from) || (*to != from && shifts_.contains(*to - from)))
                    landmarks_[0][from] = *to;
            }
        }
    }
    for (const auto& [from, to] : landmarks_[0]) landmarks_[1][to] = from;
}

void AddressMap::learn(const SurveyedRoutine& before, const SurveyedRoutine& after) {
    const std::size_t first_rank = before.shape == after.shape ? 0 : first_changed_rank;
    for (const Row& row : rows_of(before, after)) {
        if (row.fit >= Row::Fit::certain)
            instructions_.push_back({row.before->address, row.after->address, row.before->length});
        for_each_reference(row, [&](const Reference& from, const Reference& to) {
            if (from.kind == transfer) return;
            if (row.fit != Row::Fit::anchored) return hints_.add(from.to, to.to);
            votes_[first_rank + rank_of(from.kind)].add(from.to, to.to);
            if (from.label != 0 && from.label == to.label) labelled_.insert(from.to);
            if (from.kind == operand && first_rank == 0) operands_backwards_.add(to.to, from.to);
        });
    }
}

const Votes* AddressMap::best_votes(Address address) const {
    const auto found = std::ranges::find_if(votes_, [&](const Votes& votes) { return !votes.of(address).empty(); });
    return found == votes_.end() ? nullptr : &*found;
}

std::optional<Address> AddressMap::voted(Address address) const {
    const Votes* votes = best_votes(address);
    if (votes == nullptr) return std::nullopt;
    // One instruction that now uses another global must not unsettle what many agree on.
    unsigned total = 0;
    for (const auto& [to, count] : votes->of(address)) total += count;
    const auto winner = votes->winner(address);
    if (!winner || 3 * votes->count(address, *winner) < 2 * total) return std::nullopt;
    const bool is_an_operand = votes == votes_.data() || votes == &votes_[first_changed_rank];
    if (is_an_operand && !operands_backwards_.of(*winner).empty() && operands_backwards_.winner(*winner) != address)
        return std::nullopt;
    return winner;
}

std::optional<Address> AddressMap::instruction(Address address) const {
    const auto found = std::ranges::lower_bound(instructions_, address, {}, &Moved::from);
    return found != instructions_.end() && found->from == address ? std::optional(found->to) : std::nullopt;
}

bool AddressMap::is_counterpart(Address address) const { return std::ranges::binary_search(counterparts_, address); }

std::optional<Address> AddressMap::within_instruction(Address address) const {
    const auto after = std::ranges::upper_bound(instructions_, address, {}, &Moved::from);
    if (after == instructions_.begin()) return std::nullopt;
    const Moved& moved = after[-1];
    const u32 offset = address - moved.from;
    // A jump may have changed its encoding.
    if (offset >= moved.length || (offset != 0 && pairs_.after.code.at(moved.to)->length != moved.length))
        return std::nullopt;
    return moved.to + offset;
}

// If the nearest known data on both sides have moved by the same amount, so has what lies between them.
std::optional<Address> AddressMap::between_neighbours(Address address) const {
    const auto above = neighbours_.upper_bound(address);
    if (above == neighbours_.end() || above == neighbours_.begin()) return std::nullopt;
    const auto below = std::prev(above);
    const Image& image = pairs_.before.code.image();
    const u32 shift = above->second - above->first;
    if (below->second - below->first != shift || image.in_code_section(address) ||
        section_of(image, below->first) != section_of(image, above->first))
        return std::nullopt;
    const bool has_same_contents = image.dword_at(address) == pairs_.after.code.image().dword_at(address + shift) ||
                                   pairs_.before.code.pointer_at(address);
    return has_same_contents ? std::optional(address + shift) : std::nullopt;
}

Placement AddressMap::place(Address address) const {
    if (const SurveyedRoutine* routine = pairs_.before.find(address)) {
        if (const SurveyedRoutine* partner = pairs_.partner(*routine)) return {partner->entry};
    }
    const auto in_code = within_instruction(address), by_votes = voted(address);
    if (in_code && by_votes.value_or(*in_code) != *in_code)
        return {{}, fmt::format("it could be {:#x} or {:#x}", *in_code, *by_votes)};
    if (in_code || by_votes) return {in_code ? in_code : by_votes};
    if (const Votes* votes = best_votes(address)) {
        std::set<Address> rivals;
        for (const auto& [to, count] : votes->of(address)) rivals.insert(to);
        return {{}, fmt::format("the instructions that use it disagree ({:#x})", fmt::join(rivals, ", "))};
    }
    if (pairs_.before.code.image().in_code_section(address)) return {{}, "no instruction corresponds to it"};

    const auto inferred = between_neighbours(address);
    if (inferred && hints_.winner(address) == inferred) return {inferred};
    if (named_.contains(address)) return {{}, "the code that uses it has changed or was not found"};
    if (inferred) return {inferred, "inferred from its neighbours"};
    return {{}, "no instruction uses it"};
}

bool AddressMap::agrees(const Reference& before, const Reference& after) const {
    if (before.kind == transfer) {
        return pairs_.counterpart(Side::before, before.to).value_or(after.to) == after.to &&
               pairs_.counterpart(Side::after, after.to).value_or(before.to) == before.to;
    }
    if (before.kind == possible) {
        const Address old_got = pairs_.before.code.image().got.value_or(0);
        if (before.to - old_got == after.to - pairs_.after.code.image().got.value_or(0)) return true;
    }
    if (before.label != after.label) return false;
    if (before.label != 0) return true;
    if (before.kind == operand)
        return voted(before.to).value_or(after.to) == after.to &&
               operands_backwards_.winner(after.to).value_or(before.to) == before.to;
    if (pairs_.before.find(before.to) != nullptr && pairs_.after.find(after.to) != nullptr)
        return pairs_.counterpart(Side::before, before.to).value_or(after.to) == after.to;
    if (within_instruction(before.to) == after.to ||
        votes_[0].count(before.to, after.to) + votes_[first_changed_rank].count(before.to, after.to) != 0)
        return true;

    if (before.kind == possible && pairs_.before.code.image().bytes_at(before.to).empty())
        return shifts_.contains(after.to - before.to);

    // It may be the end of the object below it, or lie within the one above.
    const auto moves_alike = [&](auto known) { return known->second - known->first == after.to - before.to; };
    const auto below = neighbours_.lower_bound(before.to), above = neighbours_.upper_bound(before.to);
    if ((below != neighbours_.begin() && moves_alike(std::prev(below))) ||
        (above != neighbours_.end() && moves_alike(above)))
        return true;
    // A number that nothing shows to be an address is a constant, and it has changed.
    return before.kind == pointer && voted(before.to).value_or(after.to) == after.to;
}

bool AddressMap::is_named(Address address) const {
    const auto found = named_.find(address);
    return found != named_.end() && found->second != possible;
}

std::array<Address, 2> AddressMap::estimates(Side side, Address address) const {
    if (const auto moved = side == Side::before ? within_instruction(address) : std::nullopt) return {*moved, *moved};
    if (const auto known = pairs_.counterpart(side, address); known && pairs_.build(side).find(address) != nullptr)
        return {*known, *known};
    const auto& landmarks = landmarks_[static_cast<int>(side)];
    if (landmarks.empty()) return {address, address};
    const auto above = landmarks.upper_bound(address);
    const auto moved_like = [&](auto known) { return address + (known->second - known->first); };
    return {moved_like(above == landmarks.begin() ? above : std::prev(above)),
            moved_like(above == landmarks.end() ? std::prev(above) : above)};
}

} // namespace podlift::lifter::match
