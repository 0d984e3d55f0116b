#pragma once

#include "harness/tools/fuzz/port_checks.hpp"

namespace podlift::harness {

// An edit may read a flag that an earlier statement does not compute, and be right in these cases only by luck.
// This runs them again with other values in the dropped flags. If one then differs, the verdict is inconclusive.
void check_dropped_flags(const Subject& subject, const TestedPort& port, std::span<const CaseRange> cases,
                         RoutineReport& report);

} // namespace podlift::harness
