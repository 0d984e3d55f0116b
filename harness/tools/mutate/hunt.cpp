#include "harness/tools/mutate/hunt.hpp"

#include <algorithm>
#include <atomic>

#include "harness/faults/planter.hpp"
#include "harness/process/worker.hpp"
#include "support/error.hpp"

namespace podlift::harness {
namespace {

using Contact = Planter::Contact;

constexpr std::size_t max_faults = 1 << 16;
constexpr u64 never = ~u64{0};

struct Earliest {
    void offer(u64 index) {
        for (u64 known = value; index < known && !value.compare_exchange_weak(known, index);) {
        }
    }

    std::atomic<u64> value = never;
};

// A fault stays alive for the cases before its earliest known killer, so that in the end this is the first of all.
struct Score {
    Earliest killer;
    std::atomic<u64> reached, took_effect;
};

struct Board {
    std::atomic<u64> next_case;
    std::atomic<bool> is_stopping;
    Earliest failure;
    std::array<Score, max_faults> scores;
};

class Hunter {
public:
    Hunter(const Subject& subject, const Routine& routine, const BuiltPort& traced, const std::vector<Fault>& faults,
           const FuzzOptions& options, Board& board)
        : entry_(*routine.entry),
          environment_(subject.environment_for(routine)),
          popped_(subject.popped_registers(routine)),
          source_(subject, routine, options.source),
          port_(environment_, traced.library),
          oracle_(options.oracle, environment_, subject.program()),
          planter_(port_, faults),
          scores_(board.scores.data(), faults.size()) {
        bind_routine(port_, traced, routine);
    }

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
        for (std::size_t call = 0; call <= start.next_calls.size(); ++call) {
            oracle_.load(start, call);
            const Result expected = oracle_.execute(entry_.budget);
            if (expected.outcome.reason == Reason::budget) break;
            if (differs(expected, planter_.survey(start, call, entry_.budget))) return false;

            const u64 budget = mutant_budget(oracle_.path(), entry_);
            for (std::size_t fault = 0; fault < scores_.size(); ++fault) {
                if (planter_.contacts[fault] != Contact::took_effect || scores_[fault].killer.value <= index) continue;
                if (differs(expected, planter_.run_with(fault, start, call, budget)))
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
    bool differs(const Result& expected, const Result& actual) {
        return !find_differences({expected, oracle_.engine().memory()}, {actual, port_.memory()},
                                 oracle_.path().undefined, popped_, 1)
                    .empty();
    }

    const lifter::RoutineEntry& entry_;
    Environment environment_;
    PoppedRegisters popped_;
    CaseSource source_;
    LiftedEngine port_; // before the oracle, which may confine the worker
    Oracle oracle_;
    Planter planter_;
    std::span<Score> scores_;
};

// Of a case that went wrong: its index, and then the error if there was one.
std::string failure_text(u64 index, const std::string& error) { return fmt::format("{} {}", index, error); }

} // namespace

Hunt hunt(const Subject& subject, const Routine& routine, const BuiltPort& traced, const std::vector<Fault>& faults,
          const FuzzOptions& options) {
    if (faults.size() > max_faults)
        throw Error("it has {} faults, and the limit is {}; give its callees entries", faults.size(), max_faults);
    const u64 cases = options.cases.value_or(routine.entry->cases);
    const Shared<Board> board;
    const auto work = [&](unsigned) {
        Hunter hunter(subject, routine, traced, faults, options, *board);
        while (!board->is_stopping) {
            const u64 index = board->next_case++;
            if (index >= std::min<u64>(cases, board->failure.value) || !hunter.watch_the_living(index)) break;
            try {
                if (!hunter.run(index)) return board->failure.offer(index), failure_text(index, "");
            } catch (const Error& error) {
                return board->failure.offer(index), failure_text(index, error.what());
            }
        }
        return std::string();
    };
    const auto tick = [&] {
        if (options.is_interrupted && options.is_interrupted()) board->is_stopping = true;
        if (options.port.progress) options.port.progress(routine.name(), std::min<u64>(board->next_case, cases), cases);
    };
    const std::vector<WorkerExit> exits = run_workers(std::min<u64>(options.port.jobs, cases), work, tick);

    Hunt result{.cases = 1};
    for (const Score& score : std::span(board->scores).first(faults.size())) {
        const u64 killer = score.killer.value;
        result.cases = std::max(result.cases, killer == never ? cases : killer + 1);
        result.mutants.push_back(killer == never ? Mutant{.reached = score.reached, .took_effect = score.took_effect}
                                                 : Mutant{.killed_by = killer});
    }
    // One worker alone would not have come to a case after the last kill.
    result.port_differs = board->failure.value < result.cases;
    const std::string mark = failure_text(board->failure.value, "");
    for (const WorkerExit& exit : exits) {
        if (exit.kind != WorkerExit::Kind::answered) throw Error("{}", exit.problem());
        if (result.port_differs && exit.text.starts_with(mark) && exit.text != mark)
            throw Error("{}", exit.text.substr(mark.size()));
    }
    return result;
}

} // namespace podlift::harness
