#pragma once

#include "harness/subject/case_source.hpp"

// Tries what `inspect` would advise for an entry whose guesses are wrong: to run a table's builder first, or to
// exchange registers.
namespace podlift::harness {

// Why an entry's Lua makes no case.
struct LuaFailure {
    std::string message;
    // A mistake is the script's own, and shows without the binary too.
    bool is_mistake = false;
};

// Runs the set-up, and makes the case of this index.
std::optional<LuaFailure> lua_failure(const Subject& subject, const ListedRoutine& routine, const CaseOptions& options,
                                      u64 index);

struct Amendment {
    std::string lua;                  // It goes before the entry's set-up, on the same line.
    std::vector<std::string> changes; // Each says in words what a statement of that does.
};

lifter::RoutineEntry amended(const lifter::RoutineEntry& entry, const Amendment& amendment);

class Adviser {
public:
    Adviser(const Subject& subject, CaseOptions options) : subject_(subject), options_(std::move(options)) {}

    // Gives an amendment with which the entry's Lua runs and its cases do better, if one is found.
    const std::optional<Amendment>& amendment_for(const ListedRoutine& routine);

private:
    struct Trial;

    std::optional<Amendment> search(const ListedRoutine& routine);
    Trial try_out(const ListedRoutine& routine, const Amendment& amendment) const;
    std::optional<std::pair<Amendment, Trial>> add_builder(const ListedRoutine& routine, const Amendment& amendment,
                                                           const Trial& before);
    std::vector<Address> builders_of(const ListedRoutine& routine, const std::vector<Address>& places) const;

    const Subject& subject_;
    CaseOptions options_;
    std::map<std::string, std::optional<Amendment>> by_routine_;
    // Entries share their set-ups, and a builder that has not cured a failure once will not do so again.
    std::set<std::pair<std::string, Address>> useless_builders_;
};

} // namespace podlift::harness
