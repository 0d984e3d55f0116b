#pragma once

#include "harness/faults/fault.hpp"
#include "harness/tools/mutate/mutate.hpp"

namespace podlift::harness {

struct Hunt {
    u64 cases = 0;
    bool port_differs = false;   // without any fault
    std::vector<Mutant> mutants; // one for each fault, with only what the cases showed
};

// Runs a routine's cases in workers until every fault has been noticed. The result does not depend on their number.
// Throws Error if a case cannot be made.
Hunt hunt(const Subject& subject, const ListedRoutine& routine, const BuiltPort& traced,
          const std::vector<Fault>& faults, const FuzzOptions& options);

} // namespace podlift::harness
