#pragma once

#include <compare>
#include <map>

#include "harness/subject/port/edits/outline.hpp"

namespace podlift::harness::edits {

// A place in a user's port that the cases must come to.
struct Change {
    enum class Kind {
        statement, // the port must run it
        jump,      // the port must take the way round a block, or back to its start, which now leads elsewhere
        witness,   // the same, for what was deleted or moved there
        lost,      // the original must run the instruction at `address`, whose code or way in is gone
    };
    std::string file; // relative to the port's folder
    int line = 0;
    Kind kind = Kind::statement;
    std::optional<Address> address; // of the instruction that it belongs to
    std::size_t position = 0;       // among its function's statements, which tells apart those of one line
    bool mentions_flags = false;
    std::string own_text;          // It is empty if a name in the statement has changed its meaning.
    std::vector<Address> leads_to; // as the statement's

    auto operator<=>(const Change&) const = default;
};

struct ChangedStatement {
    Change change;
    const Statement* statement = nullptr;
};

using ChangesByDefinition = std::map<const Definition*, std::vector<ChangedStatement>>;

// A port as it was lifted.
class Baseline {
public:
    // Definitions that are not in one of `files` come from the user's flags, and are left out.
    Baseline(const Outline& outline, const std::set<std::string>& files);

    // What the unit has that was not lifted, and the statements that use a changed constant, type or variable.
    ChangesByDefinition changes_in(const Outline& unit) const;

private:
    const Definition* counterpart_of(const Definition& definition, const std::string& file) const;

    const Outline& outline_;
    std::multimap<std::string_view, const Definition*> by_identity_;
    std::multimap<Address, const Definition*> by_first_mark_;
};

} // namespace podlift::harness::edits
