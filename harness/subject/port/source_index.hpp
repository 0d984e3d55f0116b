#pragma once

#include <map>
#include <set>
#include <string>

#include "harness/compare/bisection.hpp"
#include "lifter/emit/port_sources.hpp"

namespace podlift::harness {

// Where each `at(address)` stands in a port's routines, as they are now.
class SourceIndex {
public:
    explicit SourceIndex(const lifter::Sources& sources);

    bool marks(Address address) const { return lines_.contains(address); }

    // Whether the code from this mark to the next names the flags.
    bool mentions_flags(Address address) const { return with_flags_.contains(address); }

    // Shared tails are in several functions: this prefers the file of the routine that holds `nearby`.
    const SourceLine* find(Address address, Address nearby) const;

    // The files of lifted code that hold none of these instructions.
    std::set<std::string> files_without(const std::set<Address>& instructions) const;

private:
    std::multimap<Address, SourceLine> lines_;
    std::set<Address> with_flags_;
};

} // namespace podlift::harness
