#include "harness/tools/shrink/mismatch.hpp"

#include "harness/compare/trial.hpp"
#include "harness/process/pool.hpp"

namespace podlift::harness {
namespace {

constexpr u64 native_step_cost = 20;      // bisecting steps the host CPU, which is that much slower than Unicorn
constexpr u64 room_for_repeats = 100'000; // a budget counts their turns, and steps do not

ShrunkMismatch shrink_here(const Subject& subject, const ListedRoutine& routine, const PortBuilds& port,
                           OracleKind oracle, const Case& failing, Address culprit) {
    const Environment environment = subject.environment_for(routine);
    LiftedEngine traced(environment, port.traced.library);
    bind_routine(traced, port.traced, routine);
    Trial trial(environment, subject.program(), port.optimised.library, oracle);
    bind_routine(trial.port, port.optimised, routine);

    const u64 budget = routine.entry->budget;
    const PoppedRegisters popped = subject.popped_registers(routine);
    const Finding original = trial.run(failing, {budget, popped});
    if (original.is_timed_out) return {failing};
    const Reason ending = original.oracle.outcome.reason;
    // Each such trial takes the port's whole time limit, so shrinking ends at the first.
    bool has_met_endless = false;
    const u64 slack = trial.oracle.path().has_repeated ? room_for_repeats : 1;
    const auto bisect_case = [&](const Case& start) {
        return bisect(environment, trial.oracle, traced, port.index, start, budget, popped);
    };
    const ShrinkJudge judge = [&](const Case& smaller, u64 step_limit) -> ShrinkTrial {
        if (has_met_endless) return {false, step_limit};
        const Finding finding = trial.run(smaller, {std::min(step_limit + slack, budget), popped});
        const u64 steps = trial.oracle.path().steps;
        has_met_endless = finding.is_timed_out;
        if (has_met_endless || finding.kind != Finding::Kind::differed || finding.oracle.outcome.reason != ending)
            return {false, steps};
        const Bisection bisection = bisect_case(smaller);
        return {bisection.culprit && bisection.culprit->address == culprit, steps};
    };

    ShrinkLimits limits{budget};
    if (oracle == OracleKind::native) limits.steps /= native_step_cost;
    ShrunkMismatch shrunk{failing};
    shrunk.shrinkage = shrink(environment, shrunk.failing, judge, limits);
    shrunk.differences = trial.run(shrunk.failing, {budget, popped}).differences;
    shrunk.bisection = bisect_case(shrunk.failing);
    return shrunk;
}

} // namespace

ShrunkMismatch shrink_mismatch(const Subject& subject, const ListedRoutine& routine, const PortBuilds& port,
                               OracleKind oracle, const Case& failing, Address culprit) {
    return in_worker([&] { return shrink_here(subject, routine, port, oracle, failing, culprit); });
}

} // namespace podlift::harness
