#pragma once

#include "harness/engines/engine.hpp"
#include "lifter/manifest/manifest.hpp"

namespace podlift::harness {

enum class Verdict { match, mismatch, inconclusive, error, skipped };

inline const char* name_of(Verdict verdict) {
    constexpr const char* names[] = {"match", "mismatch", "inconclusive", "error", "skipped"};
    return names[static_cast<int>(verdict)];
}

// Whether a case counts toward a verdict: it returned, or ended in a fault that the entry lists.
inline bool is_evidence(const Result& result, const lifter::RoutineEntry& entry) {
    return result.outcome.returned() ||
           (result.outcome.kind() == OutcomeKind::fault && entry.faults.contains(result.cpu.eip));
}

// At least half of the cases must count.
inline bool is_enough_evidence(u64 counting, u64 cases) { return counting > 0 && 2 * counting >= cases; }

} // namespace podlift::harness
