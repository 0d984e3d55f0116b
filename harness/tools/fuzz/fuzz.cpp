#include "harness/tools/fuzz/fuzz.hpp"

#include <algorithm>

#include <deque>
#include <iterator>

#include "harness/cases/case_file.hpp"
#include "harness/compare/trial.hpp"
#include "harness/engines/native/native_engine.hpp"
#include "harness/process/pool.hpp"
#include "harness/subject/hand_ports.hpp"
#include "harness/tools/bisect/explain.hpp"
#include "harness/tools/fuzz/examination.hpp"
#include "harness/tools/shrink/mismatch.hpp"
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
            candidates_.push_back({routine, Examination(setting_, routine), obstacle_to(routine)});
            attempt(candidates_.back(), [](Examination& examination) { examination.run_own_cases(); });
        }
    }

    void run_further_cases() {
        std::vector<SearchJob> searches;
        for (Candidate& candidate : candidates_) {
            attempt(candidate, [&](Examination& examination) {
                std::ranges::copy(examination.plan_further_cases(), std::back_inserter(searches));
            });
        }
        add_corpora(subject_, searches, options_.port.jobs, [&](u64 done) {
            if (options_.port.progress) options_.port.progress("searching for further cases", done, searches.size());
            return !is_interrupted(options_);
        });
        for (Candidate& candidate : candidates_)
            attempt(candidate, [](Examination& examination) { examination.run_further_cases(); });
    }

    lifter::CodeHints lessons() const {
        lifter::CodeHints all;
        for (const Candidate& candidate : candidates_) all.merge(candidate.examination.tally().lessons);
        return all;
    }

    // In the order of the subject's routines.
    std::vector<RoutineReport> reports() {
        std::vector<RoutineReport> all(candidates_.size());
        for (std::size_t i = 0; i < all.size(); ++i) {
            Candidate& candidate = candidates_[i];
            attempt(candidate, [&](const Examination& examination) { all[i] = examination.report(); });
            if (candidate.obstacle) all[i] = report_obstacle(subject_, candidate.routine, *candidate.obstacle);
        }
        return all;
    }

    // Whatever goes wrong here, the verdict stands.
    void explain(std::size_t position, RoutineReport& report) const {
        const Failure& failure = *report.tally.failure;
        Mismatch& mismatch = report.mismatch.emplace();
        try {
            const Examination::Found found = candidates_.at(position).examination.find_case(failure.index);
            const ListedRoutine& routine = found.routine;
            const Case& failing = found.start;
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
    struct Candidate {
        const ListedRoutine& routine;
        Examination examination;
        std::optional<Obstacle> obstacle; // why its examination has not begun, or has ended
    };

    std::optional<Obstacle> obstacle_to(const ListedRoutine& routine) const {
        if (routine.obstacle) return routine.obstacle;
        if (is_interrupted(options_)) return Obstacle{Obstacle::Kind::skipped, "interrupted"};
        if (obstacle_) return obstacle_;
        if (!options_.port.hand_files.empty() && hand_ports_of(built_, routine).empty())
            return Obstacle{Obstacle::Kind::skipped, "it reaches no hand port"};
        return std::nullopt;
    }

    static void attempt(Candidate& candidate, const std::function<void(Examination&)>& step) {
        try {
            if (!candidate.obstacle) step(candidate.examination);
        } catch (const Error& error) {
            candidate.obstacle = {Obstacle::Kind::error, error.what()};
        }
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
        round.run_own_cases();
        if (must_lift_again()) continue;
        round.run_further_cases();
        if (must_lift_again()) continue;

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
