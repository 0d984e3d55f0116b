#pragma once

#include "harness/subject/case_source.hpp"
#include "harness/subject/tested_port.hpp"
#include "harness/tools/bisect/bisect.hpp"
#include "harness/tools/shrink/shrink.hpp"

namespace podlift::harness {

struct ShrunkMismatch {
    Case failing;
    Shrinkage shrinkage;
    std::vector<Difference> differences;
    Bisection bisection;
};

struct PortBuilds {
    const BuiltPort &optimised, &traced;
    const SourceIndex& index;
};

// Shrinks a failing case in a worker. What comes back ends in the same way on the oracle, differs on the optimised
// port, and is bisected to `culprit`.
ShrunkMismatch shrink_mismatch(const Subject& subject, const ListedRoutine& routine, const PortBuilds& port,
                               OracleKind oracle, const Case& failing, Address culprit);

// The same for a hand port, which is not bisected. A case of written inputs stays one that they could have given, so it
// is made again: `failing` must be the one that `cases` gives for its index.
ShrunkMismatch shrink_for_hand_port(const Subject& subject, const ListedRoutine& routine, const BuiltPort& built,
                                    OracleKind oracle, const Case& failing, const CaseOptions& cases);

} // namespace podlift::harness
