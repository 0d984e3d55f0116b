#pragma once

#include "harness/report/html.hpp"
#include "harness/report/json.hpp"
#include "harness/tools/mutate/mutate.hpp"

namespace podlift::harness {

// Each routine's survivors, and then the totals by kind of fault and by routine.
std::string mutation_text(const MutationReport& report);

html::Page mutation_page(const Subject& subject, const MutationReport& report);

Json json_of(const RoutineMutants& routine);

} // namespace podlift::harness
