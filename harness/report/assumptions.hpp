#pragma once

#include <string>
#include <vector>

#include "harness/report/document.hpp"
#include "harness/report/json.hpp"
#include "lifter/flow/assumption.hpp"

namespace podlift::harness {

// Gives the value of the key `assumes`.
Json json_of(const std::vector<lifter::Assumption>& assumes);

// A page lists each routine's assumptions among its remarks.
void list_on_page(Document& remarks, const std::vector<lifter::Assumption>& assumes);

struct RoutineAssumptions {
    std::string routine;
    std::vector<lifter::Assumption> assumes;
};

// Lists each assumption once, under the heading, with the routines that make it. It is empty if there are none.
Document assumptions_text(const std::string& heading, const std::vector<RoutineAssumptions>& routines);

} // namespace podlift::harness
