#include "harness/tools/mutate/hunt.hpp"

#include <algorithm>
#include <atomic>

#include "harness/faults/planter.hpp"
#include "harness/process/pool.hpp"
#include "harness/subject/routine_trial.hpp"
#include "support/error.hpp"

namespace podlift::harness {
namespace {

using Contact = Planter::Contact;

constexpr std::size_t max_faults = 1 << 16;
constexpr u64 never = ~u64{0};

// A fault stays alive for the cases before its earliest known killer, so that in the end this is the first of all.
struct Score {
    Lowest killer;
    std::atomic<u64> reached, took_effect;
};

class Hunter {
public:
    Hunter(const Subject& subject, const ListedRoutine& routine, const BuiltPort& traced,
           const std::vector<Fault>& faults, const FuzzOptions& options, std::span<Score> scores)
        : entry_(*routine.entry),
          source_(subject, routine, options.source),
          sides_(subject, routine, traced, options.oracle),
          planter_(sides_.port, faults),
          scores_(scores) {}

    // False if no fault is left for this case.
    bool watch_the_living(u64 index) {
        std::ranges::transform(scores_, planter_.contacts.begin(), [&](const Score& score) {
            return score.killer.value > index ? Contact::none : Contact::unwatched;
        });
        return index == 0 || std::ranges::count(planter_.contacts, Contact::none) > 0;
    }

    // False if the port differs without any fault.
    bool run(u64 index) {
        const Case start = source_.make(index);
        for (std::size_t call = 0; call < start.call_count(); ++call) {
            sides_.oracle.load(start, call);
            const Result expected = sides_.oracle.execute(entry_.budget);
            if (expected.outcome.reason == Reason::budget) break;
            if (differs(expected, planter_.survey(start, call, entry_.budget))) return false;

            const u64 budget = mutant_budget(sides_.oracle.path(), entry_.budget);
            for (std::size_t fault = 0; fault < scores_.size(); ++fault) {
                if (planter_.contacts[fault] != Contact::took_effect || scores_[fault].killer.value <= index) continue;
                if (is_noticed(expected, planter_.run_with(fault, start, call, budget), start.cpu_of(call).esp))
                    scores_[fault].killer.offer(index);
            }
            if (!expected.outcome.returned()) break;
        }
        for (std::size_t fault = 0; fault < scores_.size(); ++fault) {
            if (planter_.contacts[fault] >= Contact::reached) ++scores_[fault].reached;
            if (planter_.contacts[fault] == Contact::took_effect) ++scores_[fault].took_effect;
        }
        return true;
    }

private:
    Side original(const Result& result) { return {result, sides_.oracle.engine().memory()}; }
    Side ported(const Result& result) { return {result, sides_.port.memory()}; }

    bool differs(const Result& expected, const Result& actual) {
        const Undefined& undefined = sides_.oracle.path().undefined;
        return !find_differences(original(expected), ported(actual), undefined, sides_.rules.popped, 1).empty();
    }

    // An entry with `scratch` is for a hand port, so a fault counts only if it shows in what that must reproduce.
    bool is_noticed(const Result& expected, const Result& actual, Address entry_esp) {
        if (entry_.scratch.names.empty()) return differs(expected, actual);
        const Undefined& undefined = sides_.oracle.path().undefined;
        return !find_differences(original(expected), ported(actual), undefined, entry_.scratch, entry_esp).empty();
    }

    const lifter::RoutineEntry& entry_;
    CaseSource source_;
    RoutineTrial sides_;
    Planter planter_;
    std::span<Score> scores_;
};

// A case in which the port differs without any fault, or which could not be run.
struct BadCase {
    u64 index = never;
    std::string error;
};

} // namespace

Hunt hunt(const Subject& subject, const ListedRoutine& routine, const BuiltPort& traced,
          const std::vector<Fault>& faults, const FuzzOptions& options) {
    if (faults.size() > max_faults)
        throw Error("it has {} faults, and the limit is {}; give its callees entries", faults.size(), max_faults);
    const u64 cases = options.cases.value_or(routine.entry->cases);
    const Shared<std::array<Score, max_faults>> all_scores;
    const std::span<Score> scores(all_scores->data(), faults.size());
    Turns turns(cases);
    const auto work = [&](unsigned) {
        Hunter hunter(subject, routine, traced, faults, options, scores);
        for (auto index = turns.take(); index && hunter.watch_the_living(*index); index = turns.take()) {
            BadCase bad{*index};
            try {
                if (hunter.run(*index)) continue;
            } catch (const Error& error) {
                bad.error = error.what();
            }
            turns.end_at(*index);
            return bad;
        }
        return BadCase();
    };
    const auto tick = [&] {
        if (options.is_interrupted && options.is_interrupted()) turns.stop();
        if (options.port.progress) options.port.progress(routine.name(), turns.begun(), cases);
    };
    const BadCase first_bad =
        std::ranges::min(in_workers(turns.workers(options.port.jobs), work, tick), {}, &BadCase::index);

    Hunt result{.cases = 1};
    for (const Score& score : scores) {
        const u64 killer = score.killer.value;
        result.cases = std::max(result.cases, killer == never ? cases : killer + 1);
        result.mutants.push_back(killer == never ? Mutant{.reached = score.reached, .took_effect = score.took_effect}
                                                 : Mutant{.killed_by = killer});
    }
    // One worker alone would not have come to a case after the last kill.
    result.port_differs = first_bad.index < result.cases;
    if (result.port_differs && !first_bad.error.empty()) throw Error("{}", first_bad.error);
    return result;
}

} // namespace podlift::harness
