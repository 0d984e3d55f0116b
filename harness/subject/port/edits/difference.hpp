#pragma once

#include <map>
#include <set>

#include "harness/subject/port/edits/statements.hpp"

namespace podlift::harness::edits {

// How a function differs from what was lifted. Statements are given by their indexes in the edited function.
struct FunctionDifference {
    std::set<std::size_t> changed;   // those that the lifted function does not have there
    std::set<std::size_t> witnesses; // those that stand where something was deleted or moved
    // Instructions that the original must have reached, since the code for them or the way to them is gone.
    // Each has the nearest statement.
    std::map<Address, std::size_t> lost;
};

// Compares each stretch from one `at(ADDRESS)` to the next with the lifted one of that address.
FunctionDifference compare_functions(std::span<const Statement> edited, std::span<const Statement> lifted);

} // namespace podlift::harness::edits
