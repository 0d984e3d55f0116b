#pragma once

#include "lifter/match/pairs.hpp"

namespace podlift::lifter::match {

// Finds routines that have changed.
class Similarity {
public:
    explicit Similarity(Pairs& pairs) : pairs_(pairs) {}

    // Gives the share, from 0 to 1, of instructions, pairs of mnemonics and labels that the two have in common.
    double between(const SurveyedRoutine& a, const SurveyedRoutine& b);

    // Pairs routines that are clearly each other's best, and notes the candidates of those that have no clear best.
    void pair_changed();

private:
    struct Proposal {
        const SurveyedRoutine *before = nullptr, *after = nullptr;
        bool is_mentioned = false; // paired code names the one where it named the other
        bool is_in_gap = false;
        bool is_in_place = false; // at the same position, in a gap that has kept its size
        double likeness = 0, rank = 0;
    };

    const std::vector<u32>& features(const SurveyedRoutine& routine);
    std::vector<const SurveyedRoutine*> sharing_rare_code(const SurveyedRoutine& routine);
    std::vector<Proposal> proposals();
    double agreement_of_links(const SurveyedRoutine& before, const SurveyedRoutine& after) const;
    bool is_convincing(const Proposal& proposal);

    Pairs& pairs_;
    std::unordered_map<const SurveyedRoutine*, std::vector<u32>> features_;
    std::vector<std::pair<u32, u32>> phrases_; // a hash of a few instructions and a new routine's number, ascending
    std::unordered_map<const SurveyedRoutine*, std::vector<const SurveyedRoutine*>> sharing_;
};

} // namespace podlift::lifter::match
