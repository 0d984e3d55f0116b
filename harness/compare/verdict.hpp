#pragma once

#include "harness/engines/engine.hpp"
#include "lifter/manifest/manifest.hpp"

namespace podlift::harness {

// Whether a case counts toward a verdict: it returned, or ended in a fault that the entry lists.
inline bool is_evidence(const Result& result, const lifter::RoutineEntry& entry) {
    return result.outcome.returned() ||
           (result.outcome.kind() == OutcomeKind::fault && entry.faults.contains(result.cpu.eip));
}

} // namespace podlift::harness
