#pragma once

#include "harness/compare/bisection.hpp"
#include "harness/tools/explain/samples.hpp"

namespace podlift::harness {

// Tries slips in the code that hand ports replace, those at `suspects` first. It keeps one only if it makes the
// original give the hand port's result in every sample, passing ones too. `traced` runs the lifted code.
std::vector<Lookalike> find_lookalikes(const Subject& subject, const std::set<Address>& replaced, SampleRunner& runner,
                                       LiftedEngine& traced, const std::vector<Sample>& samples,
                                       const std::set<Address>& suspects);

} // namespace podlift::harness
