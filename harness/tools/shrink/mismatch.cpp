#include "harness/tools/shrink/mismatch.hpp"

#include "harness/process/pool.hpp"
#include "harness/subject/routine_trial.hpp"

namespace podlift::harness {
namespace {

constexpr u64 native_step_cost = 20;      // bisecting steps the host CPU, which is that much slower than Unicorn
constexpr u64 room_for_repeats = 100'000; // a budget counts their turns, and steps do not

// How much a difference looks like a real fault, from the least to the most.
enum class Visibility { leftover, other_register, result_register, memory_or_course, watched_memory };

Visibility visibility_of(Place place, const Case& start, ByteRange dead_stack) {
    using enum Place::Kind;
    switch (place.kind) {
    case outcome:
    case eip:
    case call: return Visibility::memory_or_course;
    case general:
        return place.index == lifter::reg::eax.number ? Visibility::result_register : Visibility::other_register;
    case x87_register:
    case x87_tags: return Visibility::result_register;
    case memory: break;
    default: return Visibility::leftover;
    }
    const auto holds_it = [&](const Watch& watch) { return place.index - watch.address < watch.size; };
    if (std::ranges::any_of(start.watches, holds_it)) return Visibility::watched_memory;
    return dead_stack.contains(place.index) ? Visibility::leftover : Visibility::memory_or_course;
}

// Tells whether a smaller case ends in the same way on the oracle, and differs no less visibly. Make it in a worker.
class Likeness : public RoutineTrial {
public:
    using RoutineTrial::RoutineTrial;

    // False if the port does not end in this case, which cannot then be shrunk.
    bool learn(const Case& failing) {
        const Finding original = compare(failing);
        has_met_endless_ = false;
        ending_ = original.oracle.outcome.reason;
        visibility_ = most_visible(failing, original);
        slack_ = oracle.path().has_repeated ? room_for_repeats : 1;
        return !original.is_timed_out;
    }

    ShrinkTrial judge(const Case& smaller, u64 step_limit) {
        if (has_met_endless_) return {false, step_limit};
        const Finding finding = trial.run(smaller, {std::min(step_limit + slack_, rules.budget), rules.popped});
        // Each such trial takes the port's whole time limit, so shrinking ends at the first.
        has_met_endless_ = finding.is_timed_out;
        const bool is_alike = !has_met_endless_ && finding.kind == Finding::Kind::differed &&
                              finding.oracle.outcome.reason == ending_ && most_visible(smaller, finding) >= visibility_;
        return {is_alike, oracle.path().steps};
    }

    ShrinkLimits limits() const {
        ShrinkLimits limits{rules.budget};
        if (oracle.kind() == OracleKind::native) limits.steps /= native_step_cost;
        return limits;
    }

private:
    Visibility most_visible(const Case& start, const Finding& finding) {
        const ByteRange dead_stack = oracle.engine().memory().dead_stack(start.cpu.esp, finding.oracle.cpu.esp);
        Visibility most = Visibility::leftover;
        for (const Place place : finding.places) most = std::max(most, visibility_of(place, start, dead_stack));
        return most;
    }

    Reason ending_ = Reason::returned;
    Visibility visibility_ = Visibility::leftover;
    u64 slack_ = 0;
    bool has_met_endless_ = false;
};

} // namespace

ShrunkMismatch shrink_mismatch(const Subject& subject, const ListedRoutine& routine, const PortBuilds& port,
                               OracleKind oracle, const Case& failing, Address culprit) {
    return in_worker([&]() -> ShrunkMismatch {
        Likeness likeness(subject, routine, port.optimised, oracle);
        LiftedEngine traced(likeness.environment, port.traced.library);
        bind_routine(traced, port.traced, routine);
        if (!likeness.learn(failing)) return {failing};

        const auto bisect_case = [&](const Case& start) {
            return bisect(likeness.environment, likeness.oracle, {traced, port.index, subject.flag_uses()}, start,
                          likeness.rules.budget, likeness.rules.popped);
        };
        const auto has_culprit = [&](const Bisection& bisection) {
            return bisection.culprit && bisection.culprit->address == culprit;
        };
        const auto shrink_under = [&](const ShrinkJudge& judge) {
            ShrunkMismatch shrunk{failing};
            shrunk.shrinkage = shrink(likeness.environment, shrunk.failing, judge, likeness.limits());
            shrunk.differences = likeness.compare(shrunk.failing).differences;
            shrunk.bisection = bisect_case(shrunk.failing);
            return shrunk;
        };

        // Most ports have one slip, so each trial is bisected only if the case has drifted to another without that.
        ShrunkMismatch shrunk = shrink_under(std::bind_front(&Likeness::judge, &likeness));
        if (has_culprit(shrunk.bisection)) return shrunk;
        likeness.learn(failing);
        return shrink_under([&](const Case& smaller, u64 step_limit) {
            const ShrinkTrial trial = likeness.judge(smaller, step_limit);
            return ShrinkTrial{trial.fails_alike && has_culprit(bisect_case(smaller)), trial.steps};
        });
    });
}

ShrunkMismatch shrink_for_hand_port(const Subject& subject, const ListedRoutine& routine, const BuiltPort& built,
                                    OracleKind oracle, const Case& failing, const CaseOptions& cases) {
    return in_worker([&] {
        ChoiceList list;
        CaseOptions chosen = cases;
        chosen.generator.choices = &list;
        std::optional<CaseSource> source;
        if (routine.entry->inputs) source.emplace(subject, routine, chosen);

        Likeness likeness(subject, routine, built, oracle);
        ShrunkMismatch shrunk{failing};
        if (!likeness.learn(failing)) return shrunk;
        const ShrinkJudge judge = std::bind_front(&Likeness::judge, &likeness);
        const auto make = [&] { return source->make(failing.index); };
        shrunk.shrinkage = source ? shrink_by_choices(shrunk.failing, list, make, judge, likeness.limits())
                                  : shrink(likeness.environment, shrunk.failing, judge, likeness.limits());
        shrunk.differences = likeness.compare(shrunk.failing).differences;
        return shrunk;
    });
}

} // namespace podlift::harness
