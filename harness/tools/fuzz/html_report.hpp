#pragma once

#include "harness/report/html.hpp"
#include "harness/tools/fuzz/fuzz.hpp"

namespace podlift::harness::html {

// A section for each of the subject's routines, in their order. A failing case that has frames is run once more.
Page fuzz_page(const Subject& subject, const FuzzReport& report, const std::string& command);

} // namespace podlift::harness::html
