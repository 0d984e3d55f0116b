#pragma once

#include "lifter/manifest/manifest.hpp"
#include "lifter/match/address_map.hpp"

namespace podlift::lifter::match {

enum class Status { identical, changed, ambiguous, not_found };

// As in reports: "not-found".
const char* name_of(Status status);

// What became of one routine.
struct Finding {
    Status status = Status::not_found;
    std::optional<Address> address;    // if it is identical or changed
    std::set<Address> candidates;      // if it is ambiguous
    std::string reason;                // if it has no address
    std::vector<Row> rows;             // if it has changed: both versions, by address
    std::set<Address> changed_callees; // in the old build: unlisted routines that it calls, and that are not identical
};

// Finds an old build's routines and data in a new one. It uses the symbols of neither.
class Matcher {
public:
    // `listed` are the entries that will be asked for. The images must outlive the matcher.
    Matcher(const Image& before, const Image& after, const std::set<Address>& listed, CodeHints hints = {});

    Finding find(Address entry);
    const AddressMap& addresses() const { return *addresses_; }

    // Whether two instructions correspond, operands and all.
    bool are_the_same(Address old_address, Address new_address) const;

    const Image& old_image() const { return before_.code.image(); }
    const Image& new_image() const { return after_.code.image(); }

    // Whether a routine could begin here in the old build.
    bool has_code_at(Address entry);

private:
    void add_listed();
    bool is_old_boundary(Address address) const;
    bool is_identical(Address old_entry, Address new_entry);
    bool have_same_operands(const Op& before, const Op& after) const;
    std::vector<Row> changes(Address old_entry, Address new_entry);
    std::set<Address> changed_callees(const SurveyedRoutine& routine);
    Finding explain_absence(const SurveyedRoutine& routine) const;

    Build before_, after_;
    Pairs pairs_;
    std::set<Address> listed_;
    CodeHints hints_;
    std::optional<AddressMap> addresses_;
    std::unordered_multimap<u64, const SurveyedRoutine*> unpaired_shapes_; // of the new build
    std::unordered_map<Address, bool> is_unchanged_;                       // unlisted callees
};

} // namespace podlift::lifter::match
