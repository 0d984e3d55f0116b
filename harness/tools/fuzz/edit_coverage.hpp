#pragma once

#include "harness/tools/fuzz/port_checks.hpp"

namespace podlift::harness {

// Makes the verdict `inconclusive` if the routine can reach a statement that the user has changed, and none of the
// cases that count has run it.
void check_edit_coverage(const Subject& subject, const ListedRoutine& routine, const TestedPort& port,
                         const BuiltPort& built, std::span<const CaseRange> cases, RoutineReport& report);

} // namespace podlift::harness
