#include "lifter/match/pairing.hpp"

#include <algorithm>

#include "lifter/match/link_order.hpp"

namespace podlift::lifter::match {
namespace {

constexpr double rival_likeness = 0.5;
constexpr double sibling_likeness = 0.65; // two of these are needed
constexpr double near_tie = 0.1;
constexpr long widest_slip = 12;           // in routines
constexpr std::size_t largest_wrapper = 9; // in instructions

// Old routines, each with a new one that it might be.
using Doubts = std::vector<std::pair<const SurveyedRoutine*, const SurveyedRoutine*>>;

void part_all(const Doubts& doubtful, Pairs& pairs) {
    for (const auto& [routine, candidate] : doubtful) {
        pairs.candidates[routine].insert(candidate->entry);
        if (const SurveyedRoutine* partner = pairs.partner(*routine)) pairs.candidates[routine].insert(partner->entry);
        pairs.part(*routine);
    }
}

// A routine that is much like `routine`'s partner, has no better claim elsewhere, and is called in its place.
const SurveyedRoutine* rival_for(const SurveyedRoutine& routine, Side side, const Pairs& pairs,
                                 Similarity& similarity) {
    const Side other = side == Side::before ? Side::after : Side::before;
    const Address own = pairs.partner(routine)->entry;
    for (const auto& [address, count] : pairs.mentions(side).of(routine.entry)) {
        const SurveyedRoutine* rival = pairs.build(other).find(address);
        if (rival == nullptr || address == own || count < pairs.mentions(side).count(routine.entry, own)) continue;
        const SurveyedRoutine* claimant = pairs.partner(*rival);
        if (claimant != nullptr && pairs.mentions(other).count(address, claimant->entry) > count) continue;
        if (similarity.between(routine, *rival) >= rival_likeness) return rival;
    }
    return nullptr;
}

// A routine can change into exactly what its sibling was, as when the fields of a record move. So one that is out of
// order is not believed if something much like it, and not otherwise accounted for, lies where it should be.
void part_strays(Pairs& pairs, Similarity& similarity) {
    Doubts doubtful;
    for (const Side side : {Side::before, Side::after}) {
        for (const auto& [routine, in_its_place] : find_strays(pairs, side)) {
            const SurveyedRoutine* partner = pairs.partner(*routine);
            for (const SurveyedRoutine* rival : in_its_place) {
                const SurveyedRoutine* claimant = pairs.partner(*rival);
                if (claimant != nullptr && claimant->shape == rival->shape && partner->shape == routine->shape)
                    continue;
                if (similarity.between(*routine, *rival) < rival_likeness) continue;
                doubtful.push_back(side == Side::before ? std::pair(routine, rival) : std::pair(partner, routine));
                // Its claimant may have had it only because the better one was taken.
                if (claimant != nullptr &&
                    similarity.between(*routine, *rival) + near_tie >= similarity.between(*claimant, *rival))
                    doubtful.push_back(side == Side::before ? std::pair(claimant, partner) : std::pair(rival, routine));
            }
        }
    }
    part_all(doubtful, pairs);
}

void part_rivalled(Pairs& pairs, Similarity& similarity) {
    Doubts doubtful;
    for (const SurveyedRoutine& routine : pairs.before.routines) {
        const SurveyedRoutine* partner = pairs.partner(routine);
        if (partner == nullptr) continue;
        const SurveyedRoutine* rival = rival_for(routine, Side::before, pairs, similarity);
        if (rival == nullptr && rival_for(*partner, Side::after, pairs, similarity) == nullptr) continue;
        doubtful.emplace_back(&routine, rival != nullptr ? rival : partner);
    }
    part_all(doubtful, pairs);
}

// The routines near one in the file, on one side of it, that have no identical partner.
std::vector<const SurveyedRoutine*> loose_neighbours(const SurveyedRoutine& routine, Side side, long direction,
                                                     const Pairs& pairs) {
    const auto& all = pairs.build(side).routines;
    std::vector<const SurveyedRoutine*> loose;
    for (long step = 1; step <= widest_slip; ++step) {
        const std::size_t number = routine.number + direction * step;
        if (number >= all.size() || all[number].is_inner) break;
        const SurveyedRoutine* partner = pairs.partner(all[number]);
        if (partner == nullptr || partner->shape != all[number].shape) loose.push_back(&all[number]);
    }
    return loose;
}

// Whether most of the routines round a paired one are on the same side of it in both builds.
bool is_order_kept_near(const SurveyedRoutine& routine, const Pairs& pairs) {
    const auto& all = pairs.before.routines;
    const u32 place = pairs.partner(routine)->number;
    int kept = 0, crossed = 0;
    for (long step = -2 * widest_slip; step <= 2 * widest_slip; ++step) {
        const std::size_t number = routine.number + step;
        const SurveyedRoutine* partner = step != 0 && number < all.size() ? pairs.partner(all[number]) : nullptr;
        if (partner == nullptr) continue;
        const long distance = static_cast<long>(partner->number) - place;
        ++((distance > 0) == (step > 0) && std::abs(distance) <= 6 * widest_slip ? kept : crossed);
    }
    return kept > widest_slip / 2 && kept > 3 * crossed;
}

// A few instructions round a call say nothing of what a routine does, unless the callee is known.
bool wraps_the_unknown(const SurveyedRoutine& routine, const Pairs& pairs) {
    const auto is_unknown_callee = [&](const Reference& link) {
        return link.kind == Reference::Kind::transfer && link.label == 0 && !pairs.counterpart(Side::before, link.to);
    };
    return routine.ops.size() <= largest_wrapper && !routine.links.empty() &&
           std::ranges::all_of(routine.links, is_unknown_callee);
}

// The same mistake can keep the order: of the siblings A B, old A pairs with new B. Then old B is left over on one
// side of the pair and new A on the other, or those two have paired as well.
void part_slipped(Pairs& pairs, Similarity& similarity) {
    Doubts doubtful;
    for (const SurveyedRoutine& routine : pairs.before.routines) {
        const SurveyedRoutine* partner = pairs.partner(routine);
        if (partner == nullptr || routine.is_inner || partner->is_inner) continue;
        for (const long direction : {-1, 1}) {
            for (const SurveyedRoutine* old_sibling : loose_neighbours(routine, Side::before, direction, pairs)) {
                for (const SurveyedRoutine* new_sibling : loose_neighbours(*partner, Side::after, -direction, pairs)) {
                    const bool are_left_over =
                        pairs.partner(*old_sibling) == nullptr && pairs.partner(*new_sibling) == nullptr;
                    if (!are_left_over && pairs.partner(*old_sibling) != new_sibling) continue;
                    const bool are_alike = similarity.between(routine, *new_sibling) >= sibling_likeness &&
                                           similarity.between(*old_sibling, *partner) >= sibling_likeness;
                    const bool are_next_door = old_sibling->number == routine.number + direction &&
                                               new_sibling->number == partner->number - direction;
                    if (!are_alike && !(are_next_door && wraps_the_unknown(routine, pairs))) continue;
                    if (!is_order_kept_near(routine, pairs)) continue;
                    doubtful.emplace_back(&routine, new_sibling);
                    if (are_alike) doubtful.emplace_back(old_sibling, partner);
                }
            }
        }
    }
    part_all(doubtful, pairs);
}

} // namespace

void part_doubtful(Pairs& pairs, Similarity& similarity) {
    part_strays(pairs, similarity);
    part_slipped(pairs, similarity);
    part_strays(pairs, similarity); // those that the others' company had hidden
    part_rivalled(pairs, similarity);
}

} // namespace podlift::lifter::match
