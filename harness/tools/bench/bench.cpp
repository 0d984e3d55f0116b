#include "harness/tools/bench/bench.hpp"

#include <algorithm>
#include <chrono>

#include "harness/compare/trial.hpp"
#include "harness/engines/native/native_engine.hpp"
#include "harness/engines/unicorn/unicorn_engine.hpp"
#include "harness/process/guard.hpp"
#include "harness/process/pool.hpp"

namespace podlift::harness {
namespace {

using Clock = std::chrono::steady_clock;

constexpr int rounds = 9;
// A round takes in many cases, so that the branch predictor does not learn them by heart.
constexpr u64 cases_per_group = 32;

double nanoseconds_since(Clock::time_point start) {
    return std::chrono::duration<double, std::nano>(Clock::now() - start).count();
}

// Nothing unless every call returns.
std::optional<double> time_case(Engine& engine, const Case& start, u64 budget) {
    double total = 0;
    for (std::size_t call = 0; call <= start.next_calls.size(); ++call) {
        engine.load(start, call);
        const auto began = Clock::now();
        const bool returned = engine.execute(budget, nullptr).outcome.returned();
        total += nanoseconds_since(began);
        if (!returned) return std::nullopt;
    }
    return total;
}

// What surrounds a port's run in LiftedEngine::execute: the clock and the guard.
double time_empty_guard() {
    const auto began = Clock::now();
    run_guarded(std::chrono::seconds(1), [] {});
    return nanoseconds_since(began);
}

struct Contender {
    Engine* engine; // null once it has failed to run a case
    bool is_port;
    double total = 0;
    double entry_cost = 1e18;
    std::vector<double> best{};

    void run_round(const std::vector<Case>& group, u64 budget) {
        best.resize(group.size(), 1e18);
        for (std::size_t i = 0; i < group.size() && engine != nullptr; ++i) {
            std::optional<double> time;
            // Loading another case remaps pages. The misses that follow cost every engine the same, and would draw
            // each ratio towards 1, so a first run takes them.
            run_guarded(std::chrono::seconds(20), [&] {
                if (time_case(*engine, group[i], budget)) time = time_case(*engine, group[i], budget);
            });
            if (!time) engine = nullptr;
            best[i] = std::min(best[i], time.value_or(0));
        }
        if (engine != nullptr) entry_cost = std::min(entry_cost, time_entry(group.back()));
    }

    void finish_group(const std::vector<Case>& group) {
        for (std::size_t i = 0; i < group.size(); ++i)
            total += best[i] - entry_cost * static_cast<double>(1 + group[i].next_calls.size());
        best.clear();
        entry_cost = 1e18;
    }

    // Measured as a case is, by a second run, so that the two minima are alike.
    double time_entry(Case empty) const {
        empty.cpu.eip = return_address;
        empty.next_calls.clear();
        const auto once = [&] { return is_port ? time_empty_guard() : time_case(*engine, empty, 1).value_or(0); };
        once();
        return once();
    }

    std::optional<double> mean(u64 cases) const {
        return engine == nullptr || cases == 0 ? std::nullopt
                                               : std::optional(std::max(total / static_cast<double>(cases), 1.0));
    }
};

Timing time_routine(const Subject& subject, const ListedRoutine& routine, const CaseOptions& options, u64 cases,
                    const BuiltPort& port, bool has_native) {
    const Environment environment = subject.environment_for(routine);
    CaseSource source(subject, routine, options);
    const auto unicorn = make_bare_unicorn_engine(environment);
    Trial trial(environment, subject.program(), port.library, has_native ? OracleKind::native : OracleKind::unicorn);
    bind_routine(trial.port, port, routine);
    const u64 budget = routine.entry->budget;
    std::array<Contender, 3> contenders{
        {{&trial.port, true}, {unicorn.get(), false}, {has_native ? &trial.oracle.engine() : nullptr, false}}};

    Timing timing;
    for (u64 index = 0; index < cases;) {
        std::vector<Case> group;
        for (; index < cases && group.size() < cases_per_group; ++index) {
            Case start = source.make(index);
            // An unchecked port must not be given a case that faults.
            if (!trial.oracle.run(start, budget).outcome.returned()) continue;
            if (trial.run(start, {budget, subject.popped_registers(routine)}).kind != Finding::Kind::agreed)
                return {.disagreement = index};
            // The oracles cannot be timed on what the harness does for them.
            if (std::ranges::any_of(trial.oracle.path().reached,
                                    [&](Address address) { return environment.stubs.contains(address); })) {
                contenders[1].engine = contenders[2].engine = nullptr;
            }
            group.push_back(std::move(start));
        }
        if (group.empty()) break;
        if (has_native) static_cast<NativeEngine&>(trial.oracle.engine()).expect({});
        for (int round = 0; round < rounds; ++round) {
            for (Contender& contender : contenders) contender.run_round(group, budget);
        }
        for (Contender& contender : contenders) contender.finish_group(group);
        timing.cases += group.size();
    }
    return {timing.cases, contenders[0].mean(timing.cases), contenders[1].mean(timing.cases),
            contenders[2].mean(timing.cases)};
}

} // namespace

Timing bench(const Subject& subject, const ListedRoutine& routine, const CaseOptions& source, u64 cases,
             const BuiltPort& port) {
    const bool has_native = !native_engine_obstacle();
    return in_worker([&] { return time_routine(subject, routine, source, cases, port, has_native); });
}

} // namespace podlift::harness
