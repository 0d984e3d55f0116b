#include "lifter/match/link_order.hpp"

#include <algorithm>

namespace podlift::lifter::match {
namespace {

constexpr std::size_t shortest_run = 4; // of pairs, for their order to be no accident
constexpr long widest_disorder = 96;    // pairs between two such runs
constexpr std::size_t fewest_ops = 4;   // for a routine to be known in a gap whose size has changed

// A build's routines as runs of unpaired ones, each before a paired one. The file's ends count as paired.
struct Stretches {
    std::vector<const SurveyedRoutine*> anchors{nullptr};
    std::vector<std::vector<const SurveyedRoutine*>> following{1};
};

Stretches stretches_of(const Pairs& pairs, Side side) {
    Stretches stretches;
    for (const SurveyedRoutine& routine : pairs.build(side).routines) {
        const SurveyedRoutine* partner = pairs.partner(routine);
        if (routine.is_inner || (partner != nullptr && partner->is_inner)) continue;
        if (partner == nullptr) {
            stretches.following.back().push_back(&routine);
        } else {
            stretches.anchors.push_back(&routine);
            stretches.following.emplace_back();
        }
    }
    stretches.anchors.push_back(nullptr);
    return stretches;
}

u64 kind_of(const SurveyedRoutine* routine) { return mix(routine->shape, routine->labels); }

void pair_in(Gap gap, Pairs& pairs) {
    const bool has_same_size = gap.before.size() == gap.after.size();
    std::unordered_map<u64, int> surplus;
    for (const SurveyedRoutine* routine : gap.before) ++surplus[kind_of(routine)];
    for (const SurveyedRoutine* routine : gap.after) --surplus[kind_of(routine)];
    // If a twin has come or gone, there is no telling which.
    const auto is_unsure = [&](const SurveyedRoutine* routine) {
        return surplus[kind_of(routine)] != 0 || (!has_same_size && routine->ops.size() < fewest_ops);
    };
    std::erase_if(gap.before, is_unsure);
    std::erase_if(gap.after, is_unsure);
    if (!std::ranges::equal(gap.before, gap.after, {}, kind_of, kind_of)) return;
    for (std::size_t i = 0; i < gap.before.size(); ++i) pairs.join_if_identical(*gap.before[i], *gap.after[i]);
}

} // namespace

std::vector<Gap> find_gaps(const Pairs& pairs) {
    const Stretches before = stretches_of(pairs, Side::before), after = stretches_of(pairs, Side::after);
    const std::size_t count = before.following.size();
    if (count == 1) return {};
    std::unordered_map<const SurveyedRoutine*, long> rank;
    for (std::size_t i = 1; i < count; ++i) rank[pairs.partner(*after.anchors[i])] = static_cast<long>(i);
    const auto new_rank = [&](std::size_t i) {
        return i % count == 0 ? static_cast<long>(i) : rank[before.anchors[i]];
    };
    const auto direction = [&](std::size_t i) { return new_rank(i + 1) - new_rank(i); };

    std::vector<Gap> gaps;
    for (std::size_t first = 0, end = 0; first < count; first = end) {
        const long step = direction(first);
        while (end < count && direction(end) == step) ++end;
        if (std::abs(step) != 1 || end - first + 1 < shortest_run) continue;
        for (std::size_t i = first; i < end; ++i) {
            const auto& others = after.following[std::min(new_rank(i), new_rank(i + 1))];
            if (before.following[i].empty() || others.empty()) continue;
            gaps.push_back({before.following[i], others});
            if (step < 0) std::ranges::reverse(gaps.back().after);
        }
    }
    return gaps;
}

std::vector<Stray> find_strays(const Pairs& pairs, Side side) {
    const Side other = side == Side::before ? Side::after : Side::before;
    const Stretches own = stretches_of(pairs, side), others = stretches_of(pairs, other);
    std::unordered_map<const SurveyedRoutine*, long> ranks;
    for (std::size_t i = 1; i + 1 < others.anchors.size(); ++i)
        ranks[pairs.partner(*others.anchors[i])] = static_cast<long>(i);
    const auto rank = [&](std::size_t i) { return ranks[own.anchors[i]]; };

    std::vector<Stray> strays;
    std::optional<std::size_t> settled; // the last pair of the latest long run
    for (std::size_t first = 1, end = 1; first + 1 < own.anchors.size(); first = end) {
        for (++end; end + 1 < own.anchors.size() && rank(end) == rank(end - 1) + 1;) ++end;
        if (end - first < shortest_run) continue;
        const long distance = settled ? rank(first) - rank(*settled) : 0;
        if (distance > 0 && distance < widest_disorder && first - *settled < widest_disorder) {
            std::vector<const SurveyedRoutine*> between;
            for (long at = rank(*settled); at < rank(first); ++at) {
                if (at != rank(*settled)) between.push_back(others.anchors[at]);
                between.insert(between.end(), others.following[at].begin(), others.following[at].end());
            }
            for (std::size_t i = *settled + 1; i < first; ++i) {
                if (rank(i) < rank(*settled) || rank(i) > rank(first)) strays.push_back({own.anchors[i], between});
            }
        }
        settled = end - 1;
    }
    return strays;
}

void pair_by_order(Pairs& pairs) {
    for (Gap& gap : find_gaps(pairs)) pair_in(std::move(gap), pairs);
}

} // namespace podlift::lifter::match
