#pragma once

#include "lifter/match/alignment.hpp"

namespace podlift::lifter::match {

// How often each address of one build was seen in the place of each address of the other.
class Votes {
public:
    using Tally = std::vector<std::pair<Address, unsigned>>;

    void add(Address from, Address to);
    const Tally& of(Address from) const;
    unsigned count(Address from, Address to) const;
    // The address that has more than half of the votes.
    std::optional<Address> winner(Address from) const;

    const std::unordered_map<Address, Tally>& all() const { return tallies_; }

private:
    std::unordered_map<Address, Tally> tallies_;
};

enum class Side { before, after };

// Records which routine of the old build is which of the new, and what follows from that about other addresses.
class Pairs {
public:
    Pairs(Build& old_build, Build& new_build) : before(old_build), after(new_build) {}

    Build& before;
    Build& after;

    const Build& build(Side side) const { return side == Side::before ? before : after; }
    std::size_t size() const { return partners_.size() / 2; }
    const SurveyedRoutine* partner(const SurveyedRoutine& routine) const;
    // The other build's address for a routine or a datum.
    std::optional<Address> counterpart(Side side, Address address) const;
    // What paired code names in the place of an address.
    const Votes& mentions(Side side) const { return mentions_[static_cast<int>(side)]; }

    // Whether two routines of one shape name things that are known to be different.
    bool contradict(const SurveyedRoutine& old_routine, const SurveyedRoutine& new_routine) const;

    // Pairs the two unless either is taken, and then all routines of one shape that they lead to.
    void join(const SurveyedRoutine& old_routine, const SurveyedRoutine& new_routine);
    // The same, but only if they have one shape and nothing contradicts it.
    void join_if_identical(const SurveyedRoutine& old_routine, const SurveyedRoutine& new_routine);
    void part(const SurveyedRoutine& old_routine);

    // The routines that were rivals for an old one that stayed alone.
    std::unordered_map<const SurveyedRoutine*, std::set<Address>> candidates;

private:
    using Pair = std::pair<const SurveyedRoutine*, const SurveyedRoutine*>;

    bool are_free_and_identical(const SurveyedRoutine& old_routine, const SurveyedRoutine& new_routine) const;
    void learn_from(const SurveyedRoutine& old_routine, const SurveyedRoutine& new_routine);
    void mention(Address from, Address to);
    void follow_pointers(Address from, Address to);

    std::unordered_map<const SurveyedRoutine*, const SurveyedRoutine*> partners_; // both ways
    std::set<Pair> learned_;
    std::array<Votes, 2> mentions_;
    std::vector<std::pair<Address, Address>> leads_;
    std::unordered_set<Address> named_data_, followed_;
};

} // namespace podlift::lifter::match
