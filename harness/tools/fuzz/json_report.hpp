#pragma once

#include "harness/report/json.hpp"
#include "harness/tools/fuzz/fuzz.hpp"

namespace podlift::harness {

Json json_of(const RoutineReport& routine, OracleKind oracle);

} // namespace podlift::harness
