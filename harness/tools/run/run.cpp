#include "harness/tools/run/run.hpp"

#include "harness/compare/oracle.hpp"
#include "harness/engines/native/native_engine.hpp"
#include "harness/process/pool.hpp"
#include "support/error.hpp"

namespace podlift::harness {
namespace {

RunReport report_of(const Result& result, const Space& memory, const Case& start) {
    RunReport report{result.outcome, result.cpu, {}, memory.changes(start)};
    for (const RecordedCall& call : result.calls) report.stub_calls.push_back(call.stub->name);
    return report;
}

} // namespace

RunReport run_case(const Subject& subject, const ListedRoutine& routine, const CaseOptions& source, u64 index,
                   EngineKind kind, const BuiltPort& port) {
    if (kind == EngineKind::native && native_engine_obstacle()) throw Error("{}", *native_engine_obstacle());
    return in_worker([&] {
        const Case start = CaseSource(subject, routine, source).make(index);
        const Environment environment = subject.environment_for(routine);
        if (kind == EngineKind::lifted) {
            LiftedEngine engine(environment, port.library);
            bind_routine(engine, port, routine);
            const Result result = engine.run(start, routine.entry->budget);
            return report_of(result, engine.memory(), start);
        }
        Oracle oracle(kind == EngineKind::native ? OracleKind::native : OracleKind::unicorn, environment,
                      subject.program());
        const Result result = oracle.run(start, routine.entry->budget);
        return report_of(result, oracle.engine().memory(), start);
    });
}

} // namespace podlift::harness
