#include "harness/tools/fuzz/fuzz.hpp"

#include <algorithm>

#include <deque>
#include <iterator>

#include "harness/cases/case_file.hpp"
#include "harness/compare/trial.hpp"
#include "harness/engines/native/native_engine.hpp"
#include "harness/engines/unicorn/unicorn_engine.hpp"
#include "harness/process/pool.hpp"
#include "harness/subject/hand_ports.hpp"
#include "harness/tools/bisect/explain.hpp"
#include "harness/tools/fuzz/examination.hpp"
#include "harness/tools/fuzz/fallbacks.hpp"
#include "harness/tools/shrink/mismatch.hpp"
#include "harness/trace/excerpt.hpp"
#include "lifter/emit/names.hpp"
#include "lifter/emit/project.hpp"
#include "support/error.hpp"

namespace podlift::harness {
namespace {

constexpr int max_rounds = 12;

bool is_interrupted(const FuzzOptions& options) { return options.is_interrupted && options.is_interrupted(); }

// One port against the oracle.
class Round {
public:
    Round(const Subject& subject, const FuzzOptions& options)
        : subject_(subject), options_(options), port_(subject, options.port) {
        setting_.routines =
            std::ranges::count_if(subject.routines(), [](const ListedRoutine& routine) { return !routine.obstacle; });
        try {
            if (options.oracle == OracleKind::native && native_engine_obstacle())
                throw Error("{}; --oracle unicorn still works", *native_engine_obstacle());
            if (setting_.routines > 0) built_ = port_.build(PortBuild::optimised);
        } catch (const Error& error) {
            obstacle_ = {Obstacle::Kind::error, error.what()};
        }
    }

    void run_own_cases() {
        for (const ListedRoutine& routine : subject_.routines()) {
            const Tally* const of_shards =
                options_.of_shards.empty() ? nullptr : &options_.of_shards.at(candidates_.size());
            Candidate& candidate = candidates_.emplace_back(routine);
            begin(candidate.attempts.emplace_back(Examination(setting_, routine, of_shards), obstacle_to(routine)));
        }
    }

    // It does so for all the attempts that have begun since it was last called.
    void run_further_cases() {
        std::vector<SearchJob> searches;
        for (Attempt* attempt : begun_) {
            attempt->take([&](Examination& examination) {
                std::ranges::copy(examination.plan_further_cases(), std::back_inserter(searches));
            });
        }
        add_corpora(subject_, searches, options_.port.jobs, [&](u64 done) {
            if (options_.port.progress) options_.port.progress("searching for further cases", done, searches.size());
            return !is_interrupted(options_);
        });
        for (Attempt* attempt : std::exchange(begun_, {}))
            attempt->take([](Examination& examination) { examination.run_further_cases(); });
    }

    // Begins another attempt at each routine that needs one and has one left. False if none has.
    bool fall_back(Adviser& adviser) {
        // A shard sees only some of the cases, so this is left to `merge`.
        if (!options_.falls_back || options_.source.saved || options_.shard.count > 1) return false;
        for (Candidate& candidate : candidates_) {
            if (is_interrupted(options_)) break;
            try {
                if (!std::exchange(candidate.was_considered, true)) plan_fallbacks(candidate);
                if (!candidate.fallbacks || candidate.attempts.back().is_final()) continue;
                if (const auto way = candidate.fallbacks->next(adviser))
                    begin(candidate.attempts.emplace_back(Examination(setting_, way->routine), std::nullopt,
                                                          way->fallback));
            } catch (const Error&) {
                candidate.fallbacks.reset(); // The attempts so far have told what is wrong.
            }
        }
        return !begun_.empty();
    }

    lifter::CodeHints lessons() const {
        lifter::CodeHints all;
        for (const Candidate& candidate : candidates_) all.merge(candidate.attempts.back().examination.tally().lessons);
        return all;
    }

    // In the order of the subject's routines.
    std::vector<RoutineReport> reports() {
        std::vector<RoutineReport> all;
        for (Candidate& candidate : candidates_) {
            Attempt& attempt = candidate.telling_attempt();
            RoutineReport& report = all.emplace_back();
            attempt.take([&](const Examination& examination) { report = examination.report(); });
            if (attempt.obstacle) report = report_obstacle(subject_, candidate.routine, *attempt.obstacle);
            report.fallback = attempt.fallback;
            if (attempt.fallback) report.assumes.insert(report.assumes.begin(), {"fallback", attempt.fallback->text()});
            for (const Attempt& other : candidate.attempts) {
                if (other.fallback && &other != &attempt && !attempt.is_final())
                    report.warnings.push_back(fmt::format("it did no better with {}", other.fallback->text()));
            }
        }
        return all;
    }

    // Whatever goes wrong here, the verdict stands.
    void explain(std::size_t position, RoutineReport& report) {
        const Failure& failure = *report.tally.failure;
        Mismatch& mismatch = report.mismatch.emplace();
        try {
            const Examination::Found found =
                candidates_.at(position).telling_attempt().examination.find_case(failure.index);
            const ListedRoutine& routine = found.routine;
            const Case failing = without_snapshot(routine, found.start);
            mismatch.is_of_further_case = found.is_further;
            save(failing, report);
            if (options_.captures_frames) capture_frames(routine, failing, mismatch);
            const BuiltPort traced = port_.build(PortBuild::traced, failure.reached);
            if (!report.hand_ports.empty()) {
                mismatch.bisection = explain_hand_port(subject_, routine, built_, traced, failing, options_.oracle);
                return;
            }
            mismatch.bisection = in_worker([&] {
                const Environment environment = subject_.environment_for(routine);
                LiftedEngine engine(environment, traced.library);
                bind_routine(engine, traced, routine);
                Oracle oracle(options_.oracle, environment, subject_.program());
                return bisect(environment, oracle, engine, port_.index(), failing, routine.entry->budget,
                              subject_.popped_registers(routine));
            });
            shrink(routine, failing, traced, report);
        } catch (const Error& error) {
            mismatch.bisection.reason = fmt::format("it could not be bisected: {}", error.what());
        }
    }

private:
    // One way to run a routine.
    struct Attempt {
        Attempt(Examination examination, std::optional<Obstacle> obstacle, std::optional<Fallback> fallback = {})
            : examination(std::move(examination)), obstacle(std::move(obstacle)), fallback(std::move(fallback)) {}

        void take(const std::function<void(Examination&)>& step) {
            try {
                if (!obstacle) step(examination);
            } catch (const Error& error) {
                obstacle = {Obstacle::Kind::error, error.what()};
            }
        }

        // Other inputs could only hide what a final attempt has found.
        bool is_final() const {
            if (obstacle) return false;
            const RoutineReport judged = examination.judgement();
            return judged.verdict != Verdict::error && judged.shortfall == Shortfall::none;
        }

        Examination examination;
        std::optional<Obstacle> obstacle; // why its examination has not begun, or has ended
        std::optional<Fallback> fallback;
    };

    struct Candidate {
        explicit Candidate(const ListedRoutine& routine) : routine(routine) {}

        // If no attempt is final, the first that ran its cases tells most about the entry.
        Attempt& telling_attempt() {
            const auto has_run = [](const Attempt& each) {
                return !each.obstacle && !each.examination.tally().failure;
            };
            const auto first = std::ranges::find_if(attempts, has_run);
            if (attempts.back().is_final() || !attempts.back().examination.tally().lessons.empty())
                return attempts.back();
            return first == attempts.end() ? attempts.front() : *first;
        }

        const ListedRoutine& routine;
        std::deque<Attempt> attempts;
        bool was_considered = false;
        std::optional<Fallbacks> fallbacks;
    };

    void begin(Attempt& attempt) {
        attempt.take([](Examination& examination) { examination.run_own_cases(); });
        begun_.push_back(&attempt);
    }

    // A hand port need only handle what the written inputs give, and a mistake in the Lua is for its author to mend.
    void plan_fallbacks(Candidate& candidate) const {
        const ListedRoutine& routine = candidate.routine;
        const Attempt& first = candidate.attempts.front();
        const bool has_lua = routine.entry->setup || routine.entry->inputs;
        if (!has_lua || obstacle_to(routine) || first.is_final() || first.examination.is_recorded() ||
            !hand_ports_of(built_, routine).empty())
            return;
        bool allows_automatic = first.examination.wants_further_cases();
        std::string why;
        if (const auto& failure = first.examination.tally().failure; first.obstacle || failure) {
            const auto in_lua = lua_failure(subject_, routine, options_.source, first.obstacle ? 0 : failure->index);
            if (!in_lua || in_lua->is_mistake) return;
            why = "The entry's Lua failed: " + in_lua->message;
        } else {
            const RoutineReport judged = first.examination.judgement();
            allows_automatic &= judged.shortfall == Shortfall::evidence;
            why = "The entry's inputs gave no evidence: " + judged.reasons.front();
        }
        candidate.fallbacks.emplace(subject_, routine, options_.source, why, allows_automatic);
    }

    // A case that is saved keeps no more of a snapshot than it touches.
    Case without_snapshot(const ListedRoutine& routine, const Case& start) const {
        if (!start.setup->is_on_snapshot) return start;
        return in_worker([&] {
            const Environment environment = subject_.environment_for(routine);
            const auto unicorn = make_unicorn_engine(environment);
            Excerpt excerpt(environment, *unicorn, Excerpt::Overwritten::kept);
            Case taken = excerpt.take(start, routine.entry->budget);
            taken.setup = excerpt.setup();
            return taken;
        });
    }

    std::optional<Obstacle> obstacle_to(const ListedRoutine& routine) const {
        if (routine.obstacle) return routine.obstacle;
        if (is_interrupted(options_)) return Obstacle{Obstacle::Kind::skipped, "interrupted"};
        if (obstacle_) return obstacle_;
        if (!options_.port.hand_files.empty() && hand_ports_of(built_, routine).empty())
            return Obstacle{Obstacle::Kind::skipped, "it reaches no hand port"};
        return std::nullopt;
    }

    void capture_frames(const ListedRoutine& routine, const Case& failing, Mismatch& mismatch) const {
        std::vector<html::FramePair> frames = html::frames_of(failing);
        if (frames.empty()) return;
        try {
            mismatch.frames = in_worker([&] {
                const Environment environment = subject_.environment_for(routine);
                Trial trial(environment, subject_.program(), built_.library, options_.oracle);
                bind_routine(trial.port, built_, routine);
                trial.run(failing, {routine.entry->budget, subject_.popped_registers(routine)});
                for (html::FramePair& frame : frames) {
                    frame.expected = read_frame(frame, trial.oracle.engine().memory());
                    frame.actual = read_frame(frame, trial.port.memory());
                }
                return frames;
            });
        } catch (const Error& error) {
            mismatch.why_no_frames = error.what();
        }
    }

    // The smaller case takes the place of the saved one.
    void shrink(const ListedRoutine& routine, const Case& failing, const BuiltPort& traced,
                RoutineReport& report) const {
        Mismatch& mismatch = *report.mismatch;
        if (!options_.shrinks || options_.source.saved || !mismatch.bisection.culprit || is_interrupted(options_))
            return;
        try {
            ShrunkMismatch shrunk = shrink_mismatch(subject_, routine, {built_, traced, port_.index()}, options_.oracle,
                                                    failing, mismatch.bisection.culprit->address);
            if (shrunk.shrinkage.after == shrunk.shrinkage.before) return;
            if (!mismatch.case_file.empty()) save(shrunk.failing, report);
            report.tally.failure->differences = std::move(shrunk.differences);
            mismatch.bisection = std::move(shrunk.bisection);
            mismatch.shrinkage = shrunk.shrinkage;
        } catch (const Error& error) {
            report.warnings.push_back(fmt::format("the failing case was not shrunk: {}", error.what()));
        }
    }

    void save(const Case& failing, RoutineReport& report) const {
        if (options_.source.saved) {
            report.mismatch->case_file = options_.saved_case_file;
            return;
        }
        const auto file = options_.out / fmt::format("{}-seed{}-case{}.json", file_stem_of(failing.routine),
                                                     failing.seed, failing.index);
        try {
            lifter::make_private_folder(options_.out);
            save_case(file, failing);
            report.mismatch->case_file = file;
        } catch (const Error& error) {
            report.warnings.push_back(fmt::format("the failing case was not saved: {}", error.what()));
        }
    }

    const Subject& subject_;
    const FuzzOptions& options_;
    TestedPort port_;
    BuiltPort built_;
    Examination::Setting setting_{subject_, options_, port_, built_};
    std::optional<Obstacle> obstacle_;
    std::deque<Candidate> candidates_;
    std::vector<Attempt*> begun_;
};

// Why the lessons cannot be taken, if they cannot.
std::optional<std::string> take_lessons(Subject& subject, const lifter::CodeHints& lessons, int round) {
    lifter::CodeHints known = subject.learned();
    known.merge(lessons);
    if (round == max_rounds || known == subject.learned())
        return "the port still lacks these after lifting again; the inputs may make it jump to junk";
    try {
        subject.learn(lessons);
        save_learned(subject.manifest(), subject.image(), lessons);
    } catch (const Error& error) {
        return fmt::format("{}; add this to the manifest", error.what());
    }
    return std::nullopt;
}

} // namespace

FuzzReport fuzz(Subject& subject, const FuzzOptions& options) {
    FuzzReport report{options.oracle};
    Adviser adviser(subject, options.source);
    for (int number = 1;; ++number) {
        Round round(subject, options);
        std::optional<std::string> refusal;
        const auto must_lift_again = [&] {
            const lifter::CodeHints lessons = round.lessons();
            if (lessons.empty() || refusal) return false;
            refusal = is_interrupted(options) ? "interrupted before these were lifted"
                                              : take_lessons(subject, lessons, number);
            if (!refusal) report.lessons.merge(lessons);
            return !refusal;
        };
        const auto has_run_all = [&] {
            round.run_own_cases();
            do {
                if (must_lift_again()) return false;
                round.run_further_cases();
                if (must_lift_again()) return false;
            } while (round.fall_back(adviser));
            return true;
        };
        if (!has_run_all()) continue;

        report.routines = round.reports();
        for (std::size_t i = 0; i < report.routines.size(); ++i) {
            RoutineReport& routine = report.routines[i];
            if (routine.verdict == Verdict::mismatch) {
                round.explain(i, routine);
            } else if (!routine.tally.lessons.empty()) {
                routine.verdict = Verdict::error;
                routine.reasons = {*refusal + ":\n" + to_manifest_text(routine.tally.lessons)};
            }
        }
        return report;
    }
}

FuzzReport try_lua(const Subject& subject, const FuzzOptions& options) {
    FuzzReport report{options.oracle};
    CaseOptions dry = options.source;
    dry.generator.dry_run = true;
    const u64 cases = options.cases.value_or(20);
    for (const ListedRoutine& routine : subject.routines()) {
        Obstacle obstacle{Obstacle::Kind::skipped, "dry run: it has no Lua"};
        try {
            if (routine.entry->setup || routine.entry->inputs) {
                CaseSource source(subject, routine, dry);
                for (u64 index = 0; index < cases; ++index) source.make(index);
                obstacle.reason = fmt::format("dry run: its Lua made {} cases", cases);
            }
        } catch (const Error& error) {
            obstacle = {Obstacle::Kind::error, error.what()};
        }
        report.routines.push_back(report_obstacle(subject, routine, obstacle));
    }
    return report;
}

} // namespace podlift::harness
