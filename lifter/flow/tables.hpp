#pragma once

#include "lifter/flow/indirect.hpp"

namespace podlift::lifter {

// Adds the targets of a formula that reads a table, and clears `is_complete` unless they are all that it can give.
void add_table_targets(const Image& image, const KnownCode& known, const Operation& transfer, const Formula& formula,
                       IndirectTargets& found);

// Whether control can go there: it is in a code section, or an import.
bool is_code(const Image& image, Address address);

// Every choice of values for the formula's indexes, if they are limited and the choices are not too many.
std::optional<std::vector<IndexValues>> all_index_values(const Formula& formula);

} // namespace podlift::lifter
