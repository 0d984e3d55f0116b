#include "lifter/match/build.hpp"

#include <algorithm>
#include <cstring>

namespace podlift::lifter::match {
namespace {

constexpr std::size_t longest_opening = 64, fewest_opening_bytes = 8;
constexpr std::size_t filter_size = 1 << 20;

// A routine's first bytes, as far as they are adjacent, without those that depend on addresses.
struct Opening {
    std::vector<std::optional<u8>> bytes;
    u32 key = 0; // the last four adjacent ones that are known: prologues are all alike
    std::size_t key_offset = 0;
    u64 shape = 0;
    bool is_inner = false;

    bool fits(std::span<const u8> code) const {
        const auto same = [](std::optional<u8> wanted, u8 byte) { return wanted.value_or(byte) == byte; };
        return code.size() >= bytes.size() && std::ranges::equal(bytes, code.first(bytes.size()), same);
    }
};

std::optional<Opening> opening_of(const SurveyedRoutine& routine, const Image& image) {
    Opening opening{.shape = routine.shape, .is_inner = routine.is_inner};
    auto& bytes = opening.bytes;
    for (const Op* op : routine.ops) {
        if (op->address != routine.entry + bytes.size() || bytes.size() > longest_opening) break;
        const auto own = image.bytes_at(op->address).first(op->length);
        const auto start = bytes.insert(bytes.end(), own.begin(), own.end());
        for (const Reference& reference : op->references()) std::fill_n(start + reference.offset, 4, std::nullopt);
        if (op->target) std::fill(start + 1, bytes.end(), std::nullopt);
    }
    std::size_t known = 0, adjacent = 0;
    std::optional<std::size_t> key_offset;
    for (std::size_t i = 0; i < bytes.size(); ++i) {
        known += bytes[i].has_value();
        adjacent = bytes[i] ? adjacent + 1 : 0;
        if (adjacent >= 4) key_offset = i - 3;
    }
    if (known < fewest_opening_bytes || !key_offset) return std::nullopt;
    opening.key_offset = *key_offset;
    opening.key = image.dword_at(routine.entry + *key_offset).value_or(0);
    return opening;
}

} // namespace

Build::Build(const Image& image, const Image& other) : code(image, other), layout(survey(code)), visits_(image) {
    std::vector<Address> entries(layout.entries.begin(), layout.entries.end());
    std::ranges::sort(entries);
    for (const Address entry : entries) keep(trace_to_entries(entry));
}

const SurveyedRoutine* Build::find(Address entry) const {
    const auto found = by_entry_.find(entry);
    return found == by_entry_.end() ? nullptr : found->second;
}

void Build::successors(const Op& op, std::vector<Address>& found) const {
    found.clear();
    const bool returns_here = op.flow == Flow::call && !layout.dead_ends.contains(op.address);
    if (op.flow == Flow::next || op.flow == Flow::branch || returns_here) found.push_back(op.next());
    if (op.flow != Flow::jump && op.flow != Flow::branch) return;
    if (op.target) {
        found.push_back(*op.target);
    } else if (const auto table = layout.tables.find(op.address); table != layout.tables.end()) {
        found = table->second;
    }
}

SurveyedRoutine Build::trace(Address entry, const std::function<bool(Address)>& is_boundary) {
    constexpr u64 leaves = ~u64{0};
    SurveyedRoutine routine{entry};
    ++traces_;
    const auto position_of = [&](const Op& op) {
        Visit& visit = *visits_.find(op.address);
        if (visit.trace != traces_) {
            visit = {traces_, static_cast<u32>(routine.ops.size())};
            routine.ops.push_back(&op);
        }
        return visit.position;
    };
    if (const Op* first = code.past_padding(entry)) position_of(*first);

    std::vector<Address> next;
    for (std::size_t i = 0; i < routine.ops.size(); ++i) {
        const Op& op = *routine.ops[i];
        routine.shape = mix(routine.shape, op.token);
        for (const Reference& reference : op.references()) {
            if (reference.label != 0) routine.labels = mix(routine.labels + routine.links.size(), reference.label);
            routine.links.push_back(reference);
        }
        if (op.flow == Flow::call && op.target) routine.links.push_back({*op.target});
        successors(op, next);
        for (const Address address : next) {
            const Op* to = code.past_padding(address);
            const bool is_inside =
                to != nullptr && (to == routine.ops[0] ||
                                  (!is_boundary(to->address) && (to->address == address || !is_boundary(address))));
            // What follows a last call is merely the next routine in the file.
            if (!is_inside && op.flow == Flow::call) continue;
            routine.shape = mix(routine.shape, is_inside ? position_of(*to) : leaves);
            if (!is_inside) routine.links.push_back({to == nullptr || is_boundary(address) ? address : to->address});
        }
    }
    return routine;
}

SurveyedRoutine Build::trace_to_entries(Address entry) {
    return trace(entry, [this](Address address) { return layout.entries.contains(address); });
}

const SurveyedRoutine& Build::keep(SurveyedRoutine routine) {
    routine.is_inner = !layout.entries.contains(routine.entry);
    routine.number = routines.size();
    const SurveyedRoutine& kept = routines.emplace_back(std::move(routine));
    by_entry_[kept.entry] = &kept;
    return kept;
}

const SurveyedRoutine& Build::add(Address entry) {
    const SurveyedRoutine* known = find(entry);
    return known != nullptr ? *known : keep(trace_to_entries(entry));
}

void Build::add_lookalikes(const std::vector<const SurveyedRoutine*>& wanted, const Build& source) {
    std::unordered_multimap<u32, Opening> openings;
    std::unordered_set<u64> shapes;
    std::vector<bool> filter(filter_size);
    const auto filter_slot = [](u32 key) { return key * 0x9e3779b1 >> 12; };
    for (const SurveyedRoutine* routine : wanted) {
        const auto opening = opening_of(*routine, source.code.image());
        if (!opening || !shapes.insert(routine->shape).second) continue;
        openings.emplace(opening->key, *opening);
        filter[filter_slot(opening->key)] = true;
    }
    for (const Section& section : code.image().sections) {
        if (!section.code || openings.empty()) continue;
        auto bytes = code.image().bytes_at(section.address);
        bytes = bytes.first(std::min<std::size_t>(bytes.size(), section.size));
        for (std::size_t at = 0; at + 4 <= bytes.size(); ++at) {
            u32 key = 0;
            std::memcpy(&key, &bytes[at], 4);
            if (!filter[filter_slot(key)]) continue;
            for (auto [hit, end] = openings.equal_range(key); hit != end; ++hit) {
                const Opening& opening = hit->second;
                if (at < opening.key_offset || !opening.fits(bytes.subspan(at - opening.key_offset))) continue;
                const Address entry = section.address + at - opening.key_offset;
                if (find(entry) != nullptr) continue;
                // What was a whole routine and is now one arm of a branch has lost its entry to the code before it.
                if (!opening.is_inner && std::ranges::binary_search(layout.branch_targets, entry)) continue;
                if (SurveyedRoutine found = trace_to_entries(entry); found.shape == opening.shape)
                    keep(std::move(found));
            }
        }
    }
}

Ops by_address(Ops ops) {
    std::ranges::sort(ops, {}, &Op::address);
    return ops;
}

} // namespace podlift::lifter::match
