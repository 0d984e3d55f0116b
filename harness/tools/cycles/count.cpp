#include "harness/tools/cycles/count.hpp"

#include <nlohmann/json.hpp>

#include "harness/engines/unicorn/unicorn_engine.hpp"
#include "harness/process/pool.hpp"
#include "harness/tools/cycles/observer.hpp"
#include "harness/tools/cycles/report.hpp"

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
        Count count;
        for (u64 index = 0; index < options.cases; ++index)
            count.unfinished += !engine->run(source.make(index), routine.entry->budget, &observer).outcome.returned();
        const Profile& all = observer.profile;
        count.listing = listing(all);
        count.json = to_json(all).dump();
        count.cycles = all.median();
        for (const auto& [address, each] : all.instructions) {
            count.instructions[address] = {cost_text(each), std::string(pipe_text(each)), reasons_text(each),
                                           each.count(), each.cycles};
        }
        return count;
    });
}

} // namespace podlift::harness::cycles
