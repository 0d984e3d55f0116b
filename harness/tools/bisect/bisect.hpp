#pragma once

#include "harness/compare/bisection.hpp"
#include "harness/compare/oracle.hpp"
#include "harness/engines/port/lifted_engine.hpp"
#include "harness/subject/port/source_index.hpp"
#include "lifter/analysis/flag_plan.hpp"

namespace podlift::harness {

// A traced build, and what is known of its text.
struct TracedPort {
    LiftedEngine& engine;
    const SourceIndex& index;
    const lifter::FlagPlan::Uses& flag_uses;
};

// Runs a traced port in lockstep with the oracle. Each difference is followed from the instruction that made it to
// those that read it, so that one which dies unread is passed over. The suspect that this leaves is cleared if the
// oracle, given the port's state just after it, still ends as it should.
Bisection bisect(const Environment& environment, Oracle& oracle, const TracedPort& port, const Case& failing,
                 u64 budget, PoppedRegisters popped);

} // namespace podlift::harness
