#pragma once

#include "harness/subject/port/build.hpp"
#include "harness/subject/subject.hpp"
#include "harness/tools/bisect/bisect.hpp"

namespace podlift::harness {

// Finds the wrong value that the original produced first, and follows it back. `traced` is for trying which planted
// faults go wrong alike. Throws Error.
Bisection explain_hand_port(const Subject& subject, const ListedRoutine& routine, const BuiltPort& port,
                            const BuiltPort& traced, const Case& failing, OracleKind oracle);

} // namespace podlift::harness
