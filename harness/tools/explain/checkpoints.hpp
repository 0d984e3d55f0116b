#pragma once

#include "harness/compare/bisection.hpp"
#include "harness/tools/explain/samples.hpp"

namespace podlift::harness {

// Holds a hand port's checkpoints against the original in the first sample, and notes the first that is wrong.
// `engine` has the build with checkpoints.
void check_checkpoints(LiftedEngine& engine, SampleRunner& runner, const std::vector<Sample>& samples,
                       HandPortEvidence& evidence);

} // namespace podlift::harness
