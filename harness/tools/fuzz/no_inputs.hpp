#pragma once

#include "harness/subject/case_source.hpp"

namespace podlift::harness {

// False for a routine such as the builder of a table: it takes no argument, and its cases give it only a few different
// memories. More cases would only repeat those. Throws Error.
bool has_inputs(const Subject& subject, const ListedRoutine& routine, const CaseOptions& cases);

} // namespace podlift::harness
