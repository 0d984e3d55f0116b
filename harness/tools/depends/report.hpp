#pragma once

#include "harness/report/json.hpp"
#include "harness/report/report.hpp"
#include "harness/tools/depends/depends.hpp"

namespace podlift::harness {

// A study is inconclusive if fewer than half the cases could be studied.
bool is_inconclusive(const Dependencies& found);

// The report starts without sections. A section's remarks are what the terminal gets.
Section dependencies_section(const Subject& subject, const ListedRoutine& routine, const Dependencies& found);
Report dependencies_report();

Json json_of(const ListedRoutine& routine, const Dependencies& found);

} // namespace podlift::harness
