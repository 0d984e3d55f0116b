#pragma once

#include "harness/report/json.hpp"
#include "harness/report/report.hpp"
#include "harness/tools/mutate/mutate.hpp"

namespace podlift::harness {

// The text has each routine's survivors, and then the totals by kind of fault and by routine.
Report report_of(const Subject& subject, const MutationReport& found);

Json json_of(const RoutineMutants& routine);

} // namespace podlift::harness
