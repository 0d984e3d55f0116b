#pragma once

#include "harness/report/json.hpp"
#include "harness/tools/run/run.hpp"

namespace podlift::harness {

std::string run_text(const lifter::Image& image, const std::string& name, const RunReport& run);
Json json_of(const lifter::Image& image, const std::string& name, const RunReport& run);

} // namespace podlift::harness
