#pragma once

#include "harness/compare/trial.hpp"
#include "harness/subject/tested_port.hpp"

namespace podlift::harness {

// One routine on an oracle and on a built port, with the rules of its entry. Make it inside a worker.
struct RoutineTrial {
    RoutineTrial(const Subject& subject, const ListedRoutine& routine, const BuiltPort& built, OracleKind kind)
        : environment(subject.environment_for(routine)),
          rules{routine.entry->budget, subject.popped_registers(routine)},
          trial(environment, subject.program(), built.library, kind) {
        bind_routine(port, built, routine);
    }

    Finding compare(const Case& start) { return trial.run(start, rules); }

    Environment environment;
    TrialRules rules;
    Trial trial;
    LiftedEngine& port = trial.port;
    Oracle& oracle = trial.oracle;
};

} // namespace podlift::harness
