#pragma once

#include <map>

#include "lifter/match/pairs.hpp"

namespace podlift::lifter::match {

// Where an address of the old build is in the new one.
struct Placement {
    std::optional<Address> address;
    std::string remark; // why there is none; or, with one, that it was inferred
};

// What the paired routines show about all other addresses.
class AddressMap {
public:
    explicit AddressMap(const Pairs& pairs);

    // The address may be that of a datum, of an instruction, or of a byte within one.
    Placement place(Address address) const;

    // The instruction that is the same as this one, but for addresses.
    std::optional<Address> instruction(Address address) const;

    // Whether an instruction of the new build is that of an old one.
    bool is_counterpart(Address address) const;

    // Whether an instruction's operand is the old one, moved. If not, the instruction has changed.
    bool agrees(const Reference& before, const Reference& after) const;

    // Whether the old build's code certainly uses this value as an address.
    bool is_named(Address address) const;

    // For any address, such as one within a table: the results of moving it like the nearest known address below it,
    // and like the nearest above. Good for comparing runs, not for a manifest.
    std::array<Address, 2> estimates(Side side, Address address) const;

private:
    struct Moved {
        Address from = 0, to = 0;
        u8 length = 0;
    };

    void learn(const SurveyedRoutine& before, const SurveyedRoutine& after);
    void find_landmarks();
    const Votes* best_votes(Address address) const;
    std::optional<Address> voted(Address address) const;
    std::optional<Address> within_instruction(Address address) const;
    std::optional<Address> between_neighbours(Address address) const;

    const Pairs& pairs_;
    std::vector<Moved> instructions_;   // ascending; one that went two ways is left out
    std::vector<Address> counterparts_; // where they went, ascending
    // The surest first: by the kind of reference in identical routines, and then the same in changed ones.
    std::array<Votes, 6> votes_;
    Votes hints_; // from rows that are alike and no more
    Votes operands_backwards_;
    std::unordered_set<Address> labelled_;
    std::map<Address, Address> neighbours_; // the old build's landmarks, and possible addresses that have moved
    std::unordered_map<Address, Reference::Kind> named_;
    std::array<std::map<Address, Address>, 2> landmarks_; // by side
    std::unordered_set<u32> shifts_;                      // by which any of those has moved
};

} // namespace podlift::lifter::match
