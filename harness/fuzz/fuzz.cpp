#include "harness/fuzz/fuzz.hpp"

#include <algorithm>

#include "harness/cases/case_file.hpp"
#include "harness/fuzz/port_checks.hpp"
#include "harness/hand/explain.hpp"
#include "harness/hand/hand_ports.hpp"
#include "harness/native/native_engine.hpp"
#include "harness/shrink/mismatch.hpp"
#include "harness/worker/wire.hpp"
#include "harness/worker/worker.hpp"
#include "lifter/emit/names.hpp"
#include "lifter/emit/project.hpp"
#include "lifter/support/error.hpp"

namespace podlift::harness {
namespace {

using Clock = std::chrono::steady_clock;

constexpr int max_rounds = 12;
constexpr u64 max_cases_to_repeat = 1'000'000;

bool is_interrupted(const FuzzOptions& options) { return options.is_interrupted && options.is_interrupted(); }

// One port against the oracle.
class Round {
public:
    Round(const Subject& subject, const FuzzOptions& options)
        : subject_(subject), options_(options), port_(subject, options.port) {
        runnable_ = std::ranges::count_if(subject.routines(), [](const Routine& routine) { return !routine.obstacle; });
        try {
            if (options.oracle == OracleKind::native && native_engine_obstacle())
                throw Error("{}; --oracle unicorn still works", *native_engine_obstacle());
            if (runnable_ > 0) built_ = port_.build(PortBuild::optimised);
        } catch (const Error& error) {
            obstacle_ = {Obstacle::Kind::error, error.what()};
        }
    }

    RoutineReport test(const Routine& routine) const {
        if (routine.obstacle) return report_obstacle(subject_, routine, *routine.obstacle);
        if (is_interrupted(options_))
            return report_obstacle(subject_, routine, {Obstacle::Kind::skipped, "interrupted"});
        if (obstacle_) return report_obstacle(subject_, routine, *obstacle_);
        try {
            const Evidence evidence = options_.source.saved ? Evidence::one_case : Evidence::campaign;
            if (!options_.port.hand_files.empty() && hand_ports_of(built_, routine).empty())
                return report_obstacle(subject_, routine, {Obstacle::Kind::skipped, "it reaches no hand port"});
            const CampaignOptions campaign = campaign_for(routine);
            RoutineReport report = judge(subject_, routine, tally_of(routine, campaign), evidence);
            if (campaign.source.corpus) report.findings = findings_of(*campaign.source.corpus);
            note_hand_ports(hand_ports_of(built_, routine), report);
            const CaseRange cases{&routine, campaign.source, report.tally.cases};
            if (port_.is_the_users()) check_users_port(subject_, routine, port_, built_, {&cases, 1}, report);
            return report;
        } catch (const Error& error) {
            return report_obstacle(subject_, routine, {Obstacle::Kind::error, error.what()});
        }
    }

    // Whatever goes wrong here, the verdict stands.
    void explain(const Routine& routine, RoutineReport& report) const {
        const Failure& failure = *report.tally.failure;
        Mismatch& mismatch = report.mismatch.emplace();
        try {
            const Case failing = CaseSource(subject_, routine, source_for(routine)).make(failure.index);
            save(failing, report);
            mismatch.failing = failing;
            mismatch.port = built_;
            const BuiltPort traced = port_.build(PortBuild::traced, failure.reached);
            if (!report.hand_ports.empty()) {
                mismatch.bisection = explain_hand_port(subject_, routine, built_, traced, failing, options_.oracle);
                return;
            }
            mismatch.bisection = from_wire<Bisection>(run_in_worker([&] {
                const Environment environment = subject_.environment_for(routine);
                LiftedEngine engine(environment, traced.library);
                bind_routine(engine, traced, routine);
                Oracle oracle(options_.oracle, environment, subject_.program());
                return to_wire(bisect(environment, oracle, engine, port_.index(), failing, routine.entry->budget,
                                      subject_.popped_registers(routine)));
            }));
            shrink(routine, failing, traced, report);
        } catch (const Error& error) {
            mismatch.bisection.reason = fmt::format("it could not be bisected: {}", error.what());
        }
    }

private:
    // A single run stops at its first failure, where other shards went on. The cases up to it are run again, so that
    // the counts are the same, unless they are very many.
    Tally tally_of(const Routine& routine, CampaignOptions campaign) const {
        if (options_.recorded.empty()) return run_campaign(subject_, routine, built_, campaign);
        Tally recorded = options_.recorded.at(&routine - subject_.routines().data());
        if (!recorded.failure || recorded.failure->index >= max_cases_to_repeat) return recorded;
        campaign.cases = recorded.failure->index + 1;
        campaign.should_stop = nullptr;
        Tally repeated = run_campaign(subject_, routine, built_, campaign);
        return repeated.failure ? repeated : recorded;
    }

    const CaseOptions& source_for(const Routine& routine) const {
        if (!sources_.contains(&routine)) sources_.emplace(&routine, with_corpus(subject_, routine, options_.source));
        return sources_.at(&routine);
    }

    // The smaller case takes the place of the saved one.
    void shrink(const Routine& routine, const Case& failing, const BuiltPort& traced, RoutineReport& report) const {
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

    CampaignOptions campaign_for(const Routine& routine) const {
        const u64 cases =
            options_.source.saved ? 1 : options_.cases.value_or(options_.time ? u64{1} << 62 : routine.entry->cases);
        const CaseOptions& source = source_for(routine);
        const auto start = Clock::now();
        const auto should_stop = [this, start] {
            return is_interrupted(options_) || (options_.time && Clock::now() - start >= *options_.time / runnable_);
        };
        return {cases,       options_.shard,        source, options_.oracle, !port_.is_the_users(), options_.port.jobs,
                should_stop, options_.port.progress};
    }

    void save(const Case& failing, RoutineReport& report) const {
        if (options_.source.saved) return void(report.mismatch->case_file = options_.saved_case_file);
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
    long runnable_ = 0;
    std::optional<Obstacle> obstacle_;
    mutable std::map<const Routine*, CaseOptions> sources_;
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
        const Round round(subject, options);
        lifter::CodeHints lessons;
        report.routines.clear();
        for (const Routine& routine : subject.routines())
            lessons.merge(report.routines.emplace_back(round.test(routine)).tally.lessons);

        std::optional<std::string> refusal;
        if (!lessons.empty())
            refusal = is_interrupted(options) ? "interrupted before these were lifted"
                                              : take_lessons(subject, lessons, number);
        if (!lessons.empty() && !refusal) {
            report.lessons.merge(lessons);
            continue;
        }
        for (std::size_t i = 0; i < report.routines.size(); ++i) {
            RoutineReport& routine = report.routines[i];
            if (routine.verdict == Verdict::mismatch) {
                round.explain(subject.routines()[i], routine);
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
    for (const Routine& routine : subject.routines()) {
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
