#include "harness/tools/cycles/count.hpp"

#include "harness/engines/unicorn/unicorn_engine.hpp"
#include "harness/process/pool.hpp"
#include "harness/tools/cycles/observer.hpp"

namespace podlift::harness::cycles {
namespace {

std::unique_ptr<Engine> make_engine(const Environment& environment, const ListedRoutine& routine,
                                    const BuiltPort* traced) {
    if (traced == nullptr) return make_unicorn_engine(environment);
    auto engine = std::make_unique<LiftedEngine>(environment, traced->library);
    bind_routine(*engine, *traced, routine);
    return engine;
}

} // namespace

Count count(const Subject& subject, const ListedRoutine& routine, const CountOptions& options) {
    return in_worker([&] {
        const Environment environment = subject.environment_for(routine);
        const auto engine = make_engine(environment, routine, options.traced);
        CaseSource source(subject, routine, options.source);
        CycleObserver observer(options.processor, environment);
        u64 unfinished = 0;
        for (u64 index = 0; index < options.cases; ++index)
            unfinished += !engine->run(source.make(index), routine.entry->budget, &observer).outcome.returned();
        return Count{observer.profile, unfinished};
    });
}

} // namespace podlift::harness::cycles
