#include "harness/tools/fuzz/fuzz.hpp"

#include <algorithm>

#include "harness/engines/native/native_engine.hpp"
#include "harness/process/tasks.hpp"
#include "harness/subject/hand_ports.hpp"
#include "harness/tools/fuzz/attempts.hpp"
#include "harness/tools/fuzz/explanation.hpp"
#include "support/error.hpp"

namespace podlift::harness {
namespace {

constexpr int max_rounds = 16;

// Routines are named by their positions among the subject's.
using Positions = std::set<std::size_t>;

bool is_interrupted(const FuzzOptions& options) { return options.is_interrupted && options.is_interrupted(); }

// Some routines of one port against the oracle, side by side.
class Round {
public:
    Round(const Subject& subject, const FuzzOptions& options, const TestedPort& port,
          std::vector<RoutineReport>& reports)
        : subject_(subject), options_(options), port_(port), reports_(reports) {}

    // A round that is only for learning gives no verdicts.
    lifter::CodeHints run(const Positions& positions, bool is_only_for_learning) {
        build(positions, options_.is_quick || is_only_for_learning ? PortBuild::quick : PortBuild::optimised);
        lifter::CodeHints lessons;
        const std::vector<std::size_t> order(positions.begin(), positions.end());
        run_tasks(order.size(), options_.port.jobs, [&](std::size_t turn) {
            const std::size_t position = order[turn];
            const ListedRoutine& routine = subject_.routines()[position];
            Attempts attempts(setting_, routine);
            attempts.run(adviser_, obstacle_to(routine),
                         options_.of_shards.empty() ? nullptr : &options_.of_shards.at(position));
            lessons.merge(attempts.lessons());
            RoutineReport& report = reports_[position] = attempts.report();
            if (is_only_for_learning || (!attempts.lessons().empty() && report.verdict != Verdict::mismatch)) return;
            if (options_.on_verdict && report.verdict != Verdict::skipped)
                options_.on_verdict(routine.name(), report.verdict);
            if (report.verdict == Verdict::mismatch) explain_mismatch(setting_, attempts.examination(), report);
        });
        return lessons;
    }

private:
    void build(const Positions& positions, PortBuild kind) {
        const auto runnable =
            std::ranges::count_if(positions, [&](std::size_t each) { return !subject_.routines()[each].obstacle; });
        setting_.turns = std::max<long>((runnable + options_.port.jobs - 1) / options_.port.jobs, 1);
        try {
            if (options_.oracle == OracleKind::native && native_engine_obstacle())
                throw Error("{}; --oracle unicorn still works", *native_engine_obstacle());
            if (runnable > 0) built_ = port_.build(kind);
        } catch (const Error& error) {
            obstacle_ = {Obstacle::Kind::error, error.what()};
        }
    }

    std::optional<Obstacle> obstacle_to(const ListedRoutine& routine) const {
        if (routine.obstacle) return routine.obstacle;
        if (is_interrupted(options_)) return Obstacle{Obstacle::Kind::skipped, "interrupted"};
        if (obstacle_) return obstacle_;
        if (!options_.port.hand_files.empty() && hand_ports_of(built_, routine).empty())
            return Obstacle{Obstacle::Kind::skipped, "it reaches no hand port"};
        return std::nullopt;
    }

    const Subject& subject_;
    const FuzzOptions& options_;
    const TestedPort& port_;
    std::vector<RoutineReport>& reports_;
    BuiltPort built_;
    Examination::Setting setting_{subject_, options_, port_, built_};
    Adviser adviser_{subject_, options_.source};
    std::optional<Obstacle> obstacle_;
};

// Why the lessons cannot be taken, if they cannot.
std::optional<std::string> take_lessons(Subject& subject, const lifter::CodeHints& lessons, int round) {
    lifter::CodeHints known = subject.learned();
    known.merge(lessons);
    if (round >= max_rounds || known == subject.learned())
        return "the port still lacks these after lifting again; the inputs may make it jump to junk";
    try {
        subject.learn(lessons);
        save_learned(subject.manifest(), subject.image(), lessons);
    } catch (const Error& error) {
        return fmt::format("{}; add this to the manifest", error.what());
    }
    return std::nullopt;
}

// The routines whose verdicts may not hold for the port as it has been lifted again. The reports of the others are
// brought up to date.
Positions touched_by_lessons(const Subject& subject, std::vector<RoutineReport>& reports, const TestedPort& port,
                             const std::map<Address, std::size_t>& earlier_hashes) {
    Positions touched;
    for (std::size_t position = 0; position < reports.size(); ++position) {
        const ListedRoutine& routine = subject.routines()[position];
        RoutineReport& report = reports[position];
        const Tally& tally = report.tally;
        if (routine.obstacle) continue;
        std::set<Address> changed = subject.program().call_tree(routine.start);
        std::erase_if(changed, [&](Address entry) {
            return earlier_hashes.contains(entry) && earlier_hashes.at(entry) == port.text_hashes().at(entry);
        });
        // A case that went astray is not among those that have reached anything, and may now find its way.
        const bool is_plain = !tally.failure && tally.cases > 0 && tally.astray == 0 && !report.fallback &&
                              !report.is_recorded && !changed.contains(*routine.address);
        const auto has_run = [&](Address entry) { return tally.reached.contains(entry); };
        if (!tally.lessons.empty() || tally.has_stored_among_code || (!changed.empty() && !is_plain) ||
            std::ranges::any_of(changed, has_run)) {
            touched.insert(position);
        } else if (!changed.empty()) {
            update_after_lesson(subject, routine, report);
        }
    }
    return touched;
}

} // namespace

FuzzReport fuzz(Subject& subject, const FuzzOptions& options) {
    FuzzReport report{options.oracle, std::vector<RoutineReport>(subject.routines().size())};
    Positions unjudged, learning;
    for (std::size_t position = 0; position < report.routines.size(); ++position) unjudged.insert(position);

    std::optional<TestedPort> port(std::in_place, subject, options.port);
    for (int number = 1; !unjudged.empty(); ++number) {
        // One lesson is usual. Routines that go on learning do so on a quick build, before all are judged again.
        const bool is_only_for_learning = number > 2 && !learning.empty() && !options.is_quick;
        const lifter::CodeHints lessons = Round(subject, options, *port, report.routines)
                                              .run(is_only_for_learning ? learning : unjudged, is_only_for_learning);
        if (!is_only_for_learning) unjudged.clear();
        learning.clear();
        if (lessons.empty()) continue;

        const auto refusal =
            is_interrupted(options) ? "interrupted before these were lifted" : take_lessons(subject, lessons, number);
        for (std::size_t position = 0; position < report.routines.size(); ++position) {
            RoutineReport& routine = report.routines[position];
            if (routine.tally.lessons.empty() || routine.verdict == Verdict::mismatch) continue;
            if (!refusal) {
                learning.insert(position);
                continue;
            }
            routine.verdict = Verdict::error;
            routine.reasons = {*refusal + ":\n" + to_manifest_text(std::exchange(routine.tally.lessons, {}))};
            unjudged.erase(position);
        }
        if (refusal) continue;

        report.lessons.merge(lessons);
        const std::map<Address, std::size_t> earlier_hashes = port->text_hashes();
        port.emplace(subject, options.port);
        unjudged.merge(touched_by_lessons(subject, report.routines, *port, earlier_hashes));
    }
    return report;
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
