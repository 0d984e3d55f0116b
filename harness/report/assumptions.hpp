#pragma once

#include <nlohmann/json.hpp>

#include <string>
#include <vector>

#include "lifter/flow/assumption.hpp"

namespace podlift::harness {

// The value of the key `assumes`.
nlohmann::ordered_json json_of(const std::vector<lifter::Assumption>& assumes);

struct RoutineAssumptions {
    std::string routine;
    std::vector<lifter::Assumption> assumes;
};

// Each assumption once, under the heading, with the routines that make it. Empty if there are none.
std::string assumptions_text(const std::string& heading, const std::vector<RoutineAssumptions>& routines);

} // namespace podlift::harness
