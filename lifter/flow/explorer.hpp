#pragma once

#include "lifter/flow/program.hpp"

namespace podlift::lifter {

// The first step of recover_program: sites, their targets, and functions' bodies.
Program explore(const Image& image, const std::set<Address>& entries, const std::set<Address>& boundaries,
                const CodeHints& hints, const CodeHints& learned);

} // namespace podlift::lifter
