#pragma once

#include <set>

#include "lifter/flow/known_code.hpp"
#include "lifter/flow/target_evaluator.hpp"

namespace podlift::lifter {

struct IndirectTargets {
    std::set<Address> targets;
    std::set<Address> tables;
    std::set<Address> pointed_to; // the targets that only a pointer variable or an import's slot gave
    std::set<Address> in_runs;    // those in unrolled runs
    bool may_return = false;      // it can go to the routine's own return address
    bool is_complete = true;
};

// Where an indirect or patched transfer can go, judging by the code before it.
// It is a forecast: the port dispatches on the real target, and one that is missing here is a trap.
IndirectTargets find_indirect_targets(const Image& image, const KnownCode& known, const Operation& transfer);

// The rest is in tables.cpp.

// Adds the targets of a formula that reads a table, and clears `is_complete` unless they are all that it can give.
void add_table_targets(const Image& image, const KnownCode& known, const Operation& transfer, const Formula& formula,
                       IndirectTargets& found);

// Whether control can go there: it is in a code section, or an import.
bool is_code(const Image& image, Address address);

// Every choice of values for the formula's indexes, if they are limited and the choices are not too many.
std::optional<std::vector<IndexValues>> all_index_values(const Formula& formula);

} // namespace podlift::lifter
