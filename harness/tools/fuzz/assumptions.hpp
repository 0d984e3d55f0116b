#pragma once

#include "harness/tools/fuzz/judgement.hpp"

namespace podlift::harness {

// Adds what any verdict on the routine rests on, and what the report's own cases leave open.
void add_assumptions(const Subject& subject, const ListedRoutine& routine, RoutineReport& report);

} // namespace podlift::harness
