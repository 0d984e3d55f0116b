#pragma once

#include <optional>
#include <string>
#include <vector>

#include "harness/compare/bisection.hpp"
#include "harness/compare/describe.hpp"
#include "harness/compare/oracle.hpp"
#include "harness/engines/port/lifted_engine.hpp"
#include "harness/subject/port/source_index.hpp"

namespace podlift::harness {

// Runs a traced port in lockstep with the oracle. Each difference is followed from the instruction that made it to
// those that read it, so that one which dies unread is passed over. The suspect that this leaves is cleared if the
// oracle, given the port's state just after it, still ends as it should.
Bisection bisect(const Environment& environment, Oracle& oracle, LiftedEngine& traced, const SourceIndex& index,
                 const Case& failing, u64 budget, PoppedRegisters popped);

} // namespace podlift::harness
