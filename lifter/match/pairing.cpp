#include "lifter/match/pairing.hpp"

#include <algorithm>

#include "lifter/match/link_order.hpp"

namespace podlift::lifter::match {
namespace {

// Each round takes linear time, and late ones find little.
constexpr int most_exact_rounds = 12, most_similar_rounds = 6;
// The instructions that make a shape more than chance: among strangers, and in builds that are mostly the same.
constexpr std::size_t telling_size = 10, telling_size_among_kin = 4;

struct Key {
    u64 hash = 0;
    bool has_context = false; // it has a label, or names something known
};

enum class Callees { by_shape, ignored };

// Equal for routines of one shape that name the same known things.
Key key_of(const SurveyedRoutine& routine, Side side, const Pairs& pairs, Callees callees) {
    Key key{mix(routine.shape, routine.labels), routine.labels != 0};
    for (const Reference& link : routine.links) {
        const auto counterpart = link.label == 0 ? pairs.counterpart(side, link.to) : std::nullopt;
        const SurveyedRoutine* callee = callees == Callees::by_shape ? pairs.build(side).find(link.to) : nullptr;
        const u64 unknown = callee != nullptr ? mix(callee->shape, callee->labels) : 0;
        key.hash = mix(key.hash, !counterpart ? unknown : side == Side::before ? *counterpart : link.to);
        key.has_context |= counterpart.has_value();
    }
    return key;
}

// Pairs the routines that are the only unpaired ones with their key in both builds.
void pair_unique(Pairs& pairs, Callees callees, std::size_t fewest_ops) {
    struct Group {
        std::array<const SurveyedRoutine*, 2> member{};
        std::array<unsigned, 2> count{};
        bool has_context = false;
    };
    std::unordered_map<u64, Group> groups;
    for (const Side side : {Side::before, Side::after}) {
        for (const SurveyedRoutine& routine : pairs.build(side).routines) {
            if (pairs.partner(routine) != nullptr) continue;
            const Key key = key_of(routine, side, pairs, callees);
            Group& group = groups[key.hash];
            group.member[static_cast<int>(side)] = &routine;
            ++group.count[static_cast<int>(side)];
            group.has_context = key.has_context;
        }
    }
    std::vector<std::array<const SurveyedRoutine*, 2>> unique;
    for (const auto& [hash, group] : groups) {
        if (group.count == std::array{1U, 1U} && (group.has_context || group.member[0]->ops.size() >= fewest_ops))
            unique.push_back(group.member);
    }
    // The largest are the surest, so they are first to claim their callees.
    std::ranges::sort(unique, std::greater(), [](auto pair) { return std::pair(pair[0]->ops.size(), pair[0]->entry); });
    for (const auto& [before, after] : unique) pairs.join_if_identical(*before, *after);
}

// An entry within a paired routine is where that routine's instruction went.
void pair_inner(Pairs& pairs) {
    std::unordered_set<Address> wanted;
    for (const SurveyedRoutine& routine : pairs.before.routines) {
        if (routine.is_inner && pairs.partner(routine) == nullptr) wanted.insert(routine.entry);
    }
    if (wanted.empty()) return;
    const auto is_wanted = [&](const Op* op) { return wanted.contains(op->address); };
    Votes places;
    for (const SurveyedRoutine& host : pairs.before.routines) {
        const SurveyedRoutine* partner = pairs.partner(host);
        if (partner == nullptr || std::ranges::none_of(host.ops, is_wanted)) continue;
        for (const Row& row : rows_of(host, *partner)) {
            if (row.fit == Row::Fit::anchored && is_wanted(row.before))
                places.add(row.before->address, row.after->address);
        }
    }
    for (const Address entry : std::set(wanted.begin(), wanted.end())) {
        if (places.of(entry).size() == 1) pairs.join(*pairs.before.find(entry), pairs.after.add(*places.winner(entry)));
    }
}

// Takes a step only when all before it have nothing more to give.
void pair_identical(Pairs& pairs) {
    const auto are_kin = [&] { return 2 * pairs.size() > pairs.before.routines.size(); };
    const std::function<void()> steps[] = {
        [&] { pair_unique(pairs, Callees::by_shape, telling_size); },
        [&] { pair_unique(pairs, Callees::ignored, telling_size); },
        [&] { pair_by_order(pairs); },
        [&] { pair_unique(pairs, Callees::ignored, are_kin() ? telling_size_among_kin : telling_size); },
    };
    for (int round = 0; round < most_exact_rounds; ++round) {
        const std::size_t before = pairs.size();
        for (const auto& step : steps) {
            // In the last rounds every step has its turn.
            if (pairs.size() == before || round >= most_exact_rounds / 2) step();
        }
        if (pairs.size() == before) break;
    }
}

// A shape may have looked unique before it was known what the routines name. They may yet pair as changed.
void part_contradicted(Pairs& pairs) {
    std::vector<const SurveyedRoutine*> contradicted;
    for (const SurveyedRoutine& routine : pairs.before.routines) {
        const SurveyedRoutine* partner = pairs.partner(routine);
        if (partner != nullptr && pairs.contradict(routine, *partner)) contradicted.push_back(&routine);
    }
    for (const SurveyedRoutine* routine : contradicted) pairs.part(*routine);
}

} // namespace

void pair_routines(Pairs& pairs) {
    pair_identical(pairs);
    part_contradicted(pairs);
    Similarity similarity(pairs);
    for (int round = 0; round < most_similar_rounds; ++round) {
        const std::size_t before = pairs.size();
        pair_inner(pairs);
        similarity.pair_changed();
        if (pairs.size() == before) break;
        pair_identical(pairs);
    }
    part_doubtful(pairs, similarity);
}

} // namespace podlift::lifter::match
