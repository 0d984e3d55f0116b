#pragma once

#include "harness/report/html.hpp"
#include "harness/tools/fuzz/fuzz.hpp"

namespace podlift::harness::html {

Text verdict_of(Verdict verdict);

void add_assumptions(Section& section, const std::vector<lifter::Assumption>& assumes);

// Marks each line of the listings as reached or not.
void mark_coverage(Section& section, const std::set<Address>& reached);

// A section for each of the subject's routines, in their order. A failing case that has frames is run once more.
Page fuzz_page(const Subject& subject, const FuzzReport& report, const std::string& command);

} // namespace podlift::harness::html
