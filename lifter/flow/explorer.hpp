#pragma once

#include "lifter/flow/program.hpp"

namespace podlift::lifter {

// Whether it is one of the well-known imports that do not come back, such as abort.
bool never_returns(const Import& import);

// The imported variable without a value whose copy in the image the instruction reads or writes at a fixed address.
const Import* unset_variable_used_by(const Image& image, const Operation& instruction);

// Decodes the instruction at `address`, and fills in what can be told from it alone.
Site read_site(const Image& image, Address address);

// The first step of recover_program: sites, their targets, and functions' bodies.
Program explore(const Image& image, const std::set<Address>& entries, const std::set<Address>& boundaries,
                const CodeHints& hints, const CodeHints& learned);

} // namespace podlift::lifter
