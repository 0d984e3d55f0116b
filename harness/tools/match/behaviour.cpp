#include "harness/tools/match/behaviour.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include "harness/compare/oracle.hpp"
#include "harness/process/pool.hpp"
#include "support/error.hpp"

namespace podlift::harness {
namespace {

using enum Verdict;

constexpr std::size_t longest_trace = 2'000'000;

struct TracedStep {
    Address address = 0;
    std::array<u32, 8> registers{}; // before it
};

struct StepRecorder final : Observer {
    explicit StepRecorder(const lifter::Image& image) : code(image, image) {}

    lifter::match::Code code;
    std::vector<TracedStep> steps; // without padding, which differs between builds

    bool before(Address address, const Paused& engine) override {
        if (const auto* op = code.at(address); op == nullptr || op->is_padding) return true;
        TracedStep& step = steps.emplace_back(TracedStep{address});
        for (unsigned i = 0; i < 8; ++i) step.registers[i] = engine.general_register(i);
        return steps.size() < longest_trace;
    }
};

class Runner {
public:
    Runner(const BuildRoutine& build, const CaseOptions& options)
        : routine_(build.routine),
          source_(build.subject, build.routine, options),
          environment_(build.subject.environment_for(build.routine)),
          oracle_(OracleKind::unicorn, environment_, build.subject.program()) {}

    Case make(u64 index) { return source_.make(index); }

    // Automatic inputs follow the code, so each build would get others of its own.
    Case make_like(Runner& other, u64 index, const Translation& translation) {
        if (source_.automatic() == nullptr) return make(index);
        return source_.automatic()->make_like(*other.source_.automatic(), index,
                                              [&](Address address) { return translation.moved(address); });
    }

    BuildRun run(Case start) {
        start_ = std::move(start);
        result_ = oracle_.run(start_, routine_.entry->budget);
        has_entered = oracle_.path().has_reached(*routine_.address);
        return {start_, result_, oracle_.engine().memory(), oracle_.path().undefined.flags};
    }

    // Runs the last case again, and gives its steps.
    std::vector<TracedStep> trace() {
        StepRecorder trace(environment_.image);
        oracle_.engine().run(start_, routine_.entry->budget, &trace);
        return std::move(trace.steps);
    }

    bool has_entered = false; // the last case came to the routine, which may have begun in a caller

private:
    const ListedRoutine& routine_;
    CaseSource source_;
    Environment environment_;
    Oracle oracle_;
    Case start_;
    Result result_;
};

// Follows both traces for as long as they do the same. It blames the latest changed instructions that ran before
// the paths or the registers came apart; or, if they never do, the first.
std::optional<Parting> find_parting(const std::vector<TracedStep>& before, const std::vector<TracedStep>& after,
                                    const lifter::match::Matcher& matcher) {
    const lifter::match::AddressMap& addresses = matcher.addresses();
    const Translation translation(matcher);
    const auto same_value = [&](u32 a, u32 b) { return translation.same_value(a, b); };
    std::optional<Parting> first, latest;
    for (std::size_t i = 0, j = 0; i < before.size() && j < after.size(); ++i, ++j) {
        const Parting here{before[i].address, after[j].address};
        const bool is_changed = !matcher.are_the_same(here.before, here.after);
        if (is_changed) {
            const Parting previous = i == 0 || j == 0 ? here : Parting{before[i - 1].address, after[j - 1].address};
            while (i < before.size() && !addresses.instruction(before[i].address)) ++i;
            while (j < after.size() && !addresses.is_counterpart(after[j].address)) ++j;
            const bool meet_again =
                i < before.size() && j < after.size() && addresses.instruction(before[i].address) == after[j].address;
            const bool only_branched =
                addresses.instruction(here.before) && addresses.is_counterpart(here.after) && !meet_again;
            if (only_branched) return latest.value_or(previous);
            latest = here;
            if (!first) first = here;
            if (!meet_again) return latest;
        }
        // Until a change has run, registers can differ only by arithmetic on addresses.
        if (latest && !std::ranges::equal(before[i].registers, after[j].registers, same_value)) return latest;
    }
    return first;
}

// The last instruction that wrote PF, which is the last that wrote AF too.
Address last_writer_of_parity(const lifter::Image& image, const std::vector<TracedStep>& steps) {
    for (const TracedStep& step : std::views::reverse(steps)) {
        const auto instruction = lifter::decode(image.bytes_at(step.address), step.address);
        if (instruction && (flag_effect(*instruction).defines & eflags::pf) != 0) return step.address;
    }
    return 0;
}

// PF and AF follow a result's lowest bits, so one instruction gives others when it works on an address that has moved.
u32 flags_of_moved_addresses(Runner& before, Runner& after, const lifter::match::Matcher& matcher) {
    const Address old_writer = last_writer_of_parity(matcher.old_image(), before.trace());
    const Address new_writer = last_writer_of_parity(matcher.new_image(), after.trace());
    return old_writer != 0 && matcher.are_the_same(old_writer, new_writer) ? eflags::pf | eflags::af : 0;
}

Behaviour run_cases(Runner before, Runner after, const lifter::match::Matcher& matcher, u64 cases) {
    const Translation translation(matcher);
    Behaviour behaviour{match};
    while (behaviour.cases < cases) {
        const u64 index = behaviour.cases++;
        const BuildRun old_run = before.run(before.make(index));
        const BuildRun new_run = after.run(after.make_like(before, index, translation));
        if (!before.has_entered && !after.has_entered) continue;
        behaviour.returned += old_run.result.outcome.returned() && new_run.result.outcome.returned();
        const u32 defined = ~(old_run.undefined_flags | new_run.undefined_flags);
        auto difference = translation.first_difference(old_run, new_run, defined);
        // Finding the flags' last writers runs the case again, so it is done only when nothing else differs.
        if (difference && !translation.first_difference(old_run, new_run, defined & ~(eflags::pf | eflags::af)))
            difference = translation.first_difference(old_run, new_run,
                                                      defined & ~flags_of_moved_addresses(before, after, matcher));
        if (!difference) continue;
        behaviour.verdict = mismatch;
        behaviour.difference = *difference;
        behaviour.parting = find_parting(before.trace(), after.trace(), matcher);
        break;
    }
    return behaviour;
}

} // namespace

Behaviour compare_builds(const BuildRoutine& before, const BuildRoutine& after, const lifter::match::Matcher& matcher,
                         const CaseOptions& options, std::optional<u64> cases) {
    for (const auto& obstacle : {after.routine.obstacle, before.routine.obstacle}) {
        if (obstacle) return {obstacle->kind == Obstacle::Kind::error ? error : skipped, obstacle->reason};
    }
    Behaviour behaviour;
    try {
        const CaseOptions shared = with_corpus(before.subject, before.routine, options);
        behaviour = in_worker([&] {
            return run_cases({before, shared}, {after, shared}, matcher, cases.value_or(before.routine.entry->cases));
        });
    } catch (const Error& problem) {
        return {error, problem.what()};
    }
    // A caller need not come to the routine in most of its cases.
    const u64 needed_of = before.routine.entry->enter_at ? 1 : behaviour.cases;
    if (behaviour.verdict == match && !is_enough_evidence(behaviour.returned, needed_of)) {
        behaviour.verdict = inconclusive;
        behaviour.reason =
            fmt::format("only {} of {} cases came to it and returned", behaviour.returned, behaviour.cases);
    }
    return behaviour;
}

} // namespace podlift::harness
