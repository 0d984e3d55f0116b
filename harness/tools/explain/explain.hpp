#pragma once

#include "harness/compare/bisection.hpp"
#include "harness/tools/explain/samples.hpp"

namespace podlift::harness {

struct HandPortBuilds {
    const BuiltPort& shipped;
    const BuiltPort& with_checkpoints;
    const BuiltPort& traced; // It is for trying slips in the lifted code.
};

// Says where a hand port goes wrong in a case. `cases` gives others to compare that with. Throws Error.
Bisection explain_hand_port(const Subject& subject, const ListedRoutine& routine, const HandPortBuilds& builds,
                            const Case& failing, const CaseOptions& cases, OracleKind oracle);

} // namespace podlift::harness
