#pragma once

#include "harness/tools/fuzz/examination.hpp"

namespace podlift::harness {

// Saves, shrinks and bisects the case that the report's mismatch is in. Whatever goes wrong here, the verdict stands.
void explain_mismatch(const Examination::Setting& setting, const Examination& examination, RoutineReport& report);

} // namespace podlift::harness
