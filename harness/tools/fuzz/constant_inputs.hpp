#pragma once

#include <string>
#include <vector>

#include "harness/subject/case_source.hpp"

namespace podlift::harness {

// The inputs of the routine at `ported` that have one value throughout the first `cases` cases of `routine`.
// A hand port that ignores such an input still matches. It runs the original on Unicorn, in a worker.
std::vector<std::string> constant_inputs(const Subject& subject, const ListedRoutine& routine,
                                         const CaseOptions& source, u64 cases, Address ported);

// False for a routine such as the builder of a table: it takes no argument, and its cases give it only a few different
// memories. More cases would only repeat those. Throws Error.
bool has_inputs(const Subject& subject, const ListedRoutine& routine, const CaseOptions& cases);

} // namespace podlift::harness
