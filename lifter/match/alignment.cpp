#include "lifter/match/alignment.hpp"

#include <algorithm>

namespace podlift::lifter::match {
namespace {

using Span = std::span<const Op* const>;
using enum Row::Fit;

constexpr std::size_t largest_table = 1 << 20;
constexpr std::size_t landmark_length = 4;

u32 score(const Op& before, const Op& after) {
    return before.token == after.token ? 4 : before.mnemonic == after.mnemonic ? 1 : 0;
}

// The best score of each pair of suffixes.
class ScoreTable {
public:
    ScoreTable(Span before, Span after)
        : before_(before), after_(after), best_((before.size() + 1) * (after.size() + 1)) {
        for (std::size_t i = before.size(); i-- > 0;) {
            for (std::size_t j = after.size(); j-- > 0;)
                at(i, j) = std::max({at(i + 1, j), at(i, j + 1), at(i + 1, j + 1) + score(*before[i], *after[j])});
        }
    }

    // Every best alignment lies between the one that passes over `before` first and the one that passes over `after`.
    std::vector<Row> extreme(bool skips_before_first) {
        std::vector<Row> rows;
        for (std::size_t i = 0, j = 0; i < before_.size() || j < after_.size();) {
            const bool has_both = i < before_.size() && j < after_.size();
            const u32 gain = has_both ? score(*before_[i], *after_[j]) : 0;
            const bool skips_before = i < before_.size() && at(i + 1, j) == at(i, j);
            const bool skips_after = j < after_.size() && at(i, j + 1) == at(i, j);
            const bool pairs = gain != 0 && at(i + 1, j + 1) + gain == at(i, j);
            if (pairs && !(skips_before_first ? skips_before : skips_after)) {
                rows.push_back({before_[i], after_[j], before_[i]->token == after_[j]->token ? alike : differs});
                ++i;
                ++j;
            } else if (skips_before && (skips_before_first || !skips_after)) {
                rows.push_back({before_[i++], nullptr});
            } else {
                rows.push_back({nullptr, after_[j++]});
            }
        }
        return rows;
    }

private:
    u32& at(std::size_t i, std::size_t j) { return best_[i * (after_.size() + 1) + j]; }

    Span before_, after_;
    std::vector<u32> best_;
};

void align_exactly(Span before, Span after, std::vector<Row>& rows) {
    ScoreTable table(before, after);
    std::unordered_map<const Op*, const Op*> other_way;
    for (const Row& row : table.extreme(false)) other_way[row.before] = row.after;
    for (Row row : table.extreme(true)) {
        if (row.fit == alike && other_way[row.before] == row.after) row.fit = certain;
        rows.push_back(row);
    }
}

// The start of the run of instructions nearest to the middle that each side has exactly once.
std::optional<std::pair<std::size_t, std::size_t>> landmark(Span before, Span after) {
    struct Seen {
        std::size_t count = 0, position = 0;
    };
    std::unordered_map<u64, std::array<Seen, 2>> runs;
    for (const int side : {0, 1}) {
        const Span ops = side == 0 ? before : after;
        for (std::size_t i = 0; i + landmark_length <= ops.size(); ++i) {
            u64 hash = 0;
            for (const Op* op : ops.subspan(i, landmark_length)) hash = mix(hash, op->token);
            Seen& seen = runs[hash][side];
            seen = {seen.count + 1, i};
        }
    }
    std::optional<std::pair<std::size_t, std::size_t>> best;
    const auto off_centre = [&](std::pair<std::size_t, std::size_t> at) {
        const auto from = [](std::size_t a, std::size_t b) { return std::max(a, b) - std::min(a, b); };
        return std::pair(from(at.first, before.size() / 2) + from(at.second, after.size() / 2), at);
    };
    for (const auto& [hash, seen] : runs) {
        const std::pair at(seen[0].position, seen[1].position);
        if (seen[0].count == 1 && seen[1].count == 1 && (!best || off_centre(at) < off_centre(*best))) best = at;
    }
    return best;
}

void align_parts(Span before, Span after, std::vector<Row>& rows) {
    if (before.size() * after.size() <= largest_table) return align_exactly(before, after, rows);
    if (const auto cut = landmark(before, after)) {
        align_parts(before.first(cut->first), after.first(cut->second), rows);
        rows.push_back({before[cut->first], after[cut->second], certain});
        return align_parts(before.subspan(cut->first + 1), after.subspan(cut->second + 1), rows);
    }
    // With nothing to go by, the rows are good for a listing only.
    const std::size_t first = rows.size();
    align_parts(before.first(before.size() / 2), after.first(after.size() / 2), rows);
    align_parts(before.subspan(before.size() / 2), after.subspan(after.size() / 2), rows);
    for (Row& row : std::span(rows).subspan(first)) row.fit = std::min(row.fit, alike);
}

} // namespace

std::vector<Row> align(const Ops& before, const Ops& after) {
    std::vector<Row> rows;
    align_parts(before, after, rows);
    const auto is_alike = [&](std::size_t i) { return i >= rows.size() || rows[i].fit != differs; };
    for (std::size_t i = 0; i < rows.size(); ++i) {
        if (rows[i].fit == certain && is_alike(i - 1) && is_alike(i + 1)) rows[i].fit = anchored;
    }
    return rows;
}

std::vector<Row> rows_of(const SurveyedRoutine& before, const SurveyedRoutine& after) {
    if (before.shape != after.shape) return align(by_address(before.ops), by_address(after.ops));
    std::vector<Row> rows;
    rows.reserve(before.ops.size());
    for (std::size_t i = 0; i < before.ops.size(); ++i) rows.push_back({before.ops[i], after.ops[i], anchored});
    return rows;
}

void for_each_reference(const Row& row, const std::function<void(const Reference&, const Reference&)>& visit) {
    if (row.fit == differs) return;
    if (row.before->target) visit({*row.before->target}, {*row.after->target});
    for (u8 i = 0; i < row.before->reference_count; ++i) visit(row.before->held[i], row.after->held[i]);
}

} // namespace podlift::lifter::match
