#include "harness/tools/match/behaviour.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <sstream>

#include "harness/engines/unicorn/unicorn_engine.hpp"
#include "harness/process/worker.hpp"
#include "support/error.hpp"

namespace podlift::harness {
namespace {

using enum Behaviour::Verdict;

constexpr std::size_t longest_trace = 2'000'000;

struct Step {
    Address address = 0;
    std::array<u32, 8> registers{}; // before it
};

struct Trace final : Observer {
    explicit Trace(const lifter::Image& image) : code(image, image) {}

    lifter::match::Code code;
    std::vector<Step> steps; // without padding, which differs between builds

    bool before(Address address, const Paused& engine) override {
        if (const auto* op = code.at(address); op == nullptr || op->is_padding) return true;
        Step& step = steps.emplace_back(Step{address});
        for (unsigned i = 0; i < 8; ++i) step.registers[i] = engine.general_register(i);
        return steps.size() < longest_trace;
    }
};

// Notes whether a run comes to an address.
struct Tripwire final : Observer {
    Address wire = 0;
    bool is_tripped = false;

    bool before(Address address, const Paused&) override {
        is_tripped |= address == wire;
        return true;
    }
};

class Runner {
public:
    Runner(const BuildRoutine& build, const CaseOptions& options)
        : routine_(build.routine),
          source_(build.subject, build.routine, options),
          environment_(build.subject.environment_for(build.routine)),
          engine_(make_unicorn_engine(environment_)) {}

    Case make(u64 index) { return source_.make(index); }

    // Automatic inputs follow the code, so each build would get others of its own.
    Case make_like(Runner& other, u64 index, const Translation& translation) {
        if (source_.automatic() == nullptr) return make(index);
        return source_.automatic()->make_like(*other.source_.automatic(), index,
                                              [&](Address address) { return translation.moved(address); });
    }

    BuildRun run(Case start) {
        start_ = std::move(start);
        Tripwire entry;
        entry.wire = *routine_.address;
        has_entered = entry.wire == routine_.start;
        result_ = engine_->run(start_, routine_.entry->budget, has_entered ? nullptr : &entry);
        has_entered |= entry.is_tripped;
        return {start_, result_, engine_->memory()};
    }

    // Of the last case.
    std::vector<Step> trace() {
        Trace trace(environment_.image);
        engine_->run(start_, routine_.entry->budget, &trace);
        return std::move(trace.steps);
    }

    bool has_entered = false; // the last case came to the routine, which may have begun in a caller

private:
    const Routine& routine_;
    CaseSource source_;
    Environment environment_;
    std::unique_ptr<Engine> engine_;
    Case start_;
    Result result_;
};

struct Parting {
    Address before = 0, after = 0;
};

// Follows both traces for as long as they do the same. It blames the latest changed instructions that ran before
// the paths or the registers came apart; or, if they never do, the first.
std::optional<Parting> find_parting(const std::vector<Step>& before, const std::vector<Step>& after,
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

// What a worker leaves for its parent, besides the difference in words.
struct Progress {
    u64 cases = 0, returned = 0;
    std::optional<Parting> parting;
};

std::string run_cases(Runner before, Runner after, const lifter::match::Matcher& matcher, u64 cases,
                      Progress& progress) {
    const Translation translation(matcher);
    while (progress.cases < cases) {
        const u64 index = progress.cases++;
        const BuildRun old_run = before.run(before.make(index));
        const BuildRun new_run = after.run(after.make_like(before, index, translation));
        if (!before.has_entered && !after.has_entered) continue;
        progress.returned += old_run.result.outcome.returned() && new_run.result.outcome.returned();
        if (const auto difference = translation.first_difference(old_run, new_run)) {
            progress.parting = find_parting(before.trace(), after.trace(), matcher);
            return fmt::format("{}\n{}\n{}", difference->what, difference->before, difference->after);
        }
    }
    return "";
}

} // namespace

const char* name_of(Behaviour::Verdict verdict) {
    constexpr const char* names[] = {"same", "differs", "inconclusive", "error", "skipped"};
    return names[static_cast<int>(verdict)];
}

Behaviour compare_builds(const BuildRoutine& before, const BuildRoutine& after, const lifter::match::Matcher& matcher,
                         const CaseOptions& options, std::optional<u64> cases) {
    for (const auto& obstacle : {after.routine.obstacle, before.routine.obstacle}) {
        if (obstacle) return {obstacle->kind == Obstacle::Kind::error ? error : skipped, obstacle->reason};
    }
    const Shared<Progress> progress;
    std::istringstream words;
    try {
        const CaseOptions shared = with_corpus(before.subject, before.routine, options);
        words.str(run_in_worker([&] {
            return run_cases({before, shared}, {after, shared}, matcher, cases.value_or(before.routine.entry->cases),
                             *progress);
        }));
    } catch (const Error& problem) {
        return {error, problem.what()};
    }
    Behaviour behaviour{same, "", progress->cases, progress->returned};
    if (std::getline(words, behaviour.difference.what)) {
        behaviour.verdict = differs;
        std::getline(words, behaviour.difference.before);
        std::getline(words, behaviour.difference.after);
        if (progress->parting) {
            behaviour.old_address = progress->parting->before;
            behaviour.new_address = progress->parting->after;
        }
    } else if (behaviour.returned == 0 ||
               (!before.routine.entry->enter_at && 2 * behaviour.returned < behaviour.cases)) {
        behaviour.verdict = inconclusive;
        behaviour.reason =
            fmt::format("only {} of {} cases came to it and returned", behaviour.returned, behaviour.cases);
    }
    return behaviour;
}

} // namespace podlift::harness
