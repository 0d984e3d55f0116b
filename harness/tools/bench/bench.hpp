#pragma once

#include "harness/subject/case_source.hpp"
#include "harness/subject/tested_port.hpp"

namespace podlift::harness {

// The mean time of a case's guest code.
struct Timing {
    u64 cases = 0; // those that returned, and were timed
    std::optional<double> lifted_ns, unicorn_ns, native_ns;
    std::optional<u64> disagreement; // a case in which the port's result is wrong
};

// Each case runs on the engines in turn, several times over, and each engine's best time counts. The oracles' cost of
// entering and leaving the guest is measured and taken off. The port is spared only the clock and the harness's guard.
// Unicorn runs without hooks.
Timing bench(const Subject& subject, const ListedRoutine& routine, const CaseOptions& source, u64 cases,
             const BuiltPort& port);

} // namespace podlift::harness
