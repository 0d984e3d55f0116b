#include "harness/tools/fuzz/explanation.hpp"

#include "harness/cases/case_file.hpp"
#include "harness/engines/unicorn/unicorn_engine.hpp"
#include "harness/process/pool.hpp"
#include "harness/subject/routine_trial.hpp"
#include "harness/tools/explain/explain.hpp"
#include "harness/tools/shrink/mismatch.hpp"
#include "harness/trace/excerpt.hpp"
#include "lifter/emit/project.hpp"

namespace podlift::harness {
namespace {

class Explainer {
public:
    Explainer(const Examination::Setting& setting, const Examination::Found& found, RoutineReport& report)
        : subject_(setting.subject),
          options_(setting.options),
          port_(setting.port),
          built_(setting.built),
          found_(found),
          routine_(found.routine),
          report_(report),
          mismatch_(*report.mismatch) {}

    void explain() {
        const Case failing = without_snapshot(found_.start);
        mismatch_.is_of_further_case = found_.is_further;
        save(failing);
        if (options_.captures_frames) capture_frames(failing);
        if (!report_.hand_ports.empty()) return explain_by_hand(failing);

        const Failure& failure = *report_.tally.failure;
        const BuiltPort traced = port_.traced_for(built_, failure.reached, failure.steps);
        // It is made once here, and not in each worker.
        const lifter::FlagPlan::Uses& flag_uses = subject_.flag_uses();
        mismatch_.bisection = in_worker([&] {
            RoutineTrial sides(subject_, routine_, traced, options_.oracle);
            return bisect(sides.environment, sides.oracle, {sides.port, port_.index(), flag_uses}, failing,
                          sides.rules.budget, sides.rules.popped);
        });
        if (!mismatch_.bisection.culprit) return;
        const auto shrunk = shrink([&] {
            return shrink_mismatch(subject_, routine_, {built_, traced, port_.index()}, options_.oracle, failing,
                                   mismatch_.bisection.culprit->address);
        });
        if (shrunk) mismatch_.bisection = shrunk->bisection;
    }

private:
    // A hand port need only handle the cases that it was given, so a recorded one stays as it is.
    void explain_by_hand(const Case& failing) {
        std::optional<ShrunkMismatch> shrunk;
        if (!found_.is_further && !report_.is_recorded) {
            shrunk = shrink([&] {
                const Case& start = routine_.entry->inputs ? found_.start : failing;
                ShrunkMismatch smaller =
                    shrink_for_hand_port(subject_, routine_, built_, options_.oracle, start, found_.source);
                smaller.failing = without_snapshot(smaller.failing);
                return smaller;
            });
        }
        CaseOptions others = found_.source;
        if (others.saved) {
            others.generator.seed = others.saved->seed;
            others.saved.reset();
        }
        std::set<Address> instructions = subject_.program().own_instructions(routine_.start);
        instructions.merge(subject_.program().callee_instructions(routine_.start));
        const BuiltPort traced = port_.build(PortBuild::traced, instructions);
        mismatch_.bisection = explain_hand_port(subject_, routine_, {built_, port_.with_checkpoints(built_), traced},
                                                shrunk ? shrunk->failing : failing, others, options_.oracle);
    }

    // The smaller case takes the place of the saved one.
    std::optional<ShrunkMismatch> shrink(const std::function<ShrunkMismatch()>& attempt) {
        if (!options_.shrinks || options_.source.saved || (options_.is_interrupted && options_.is_interrupted()))
            return std::nullopt;
        try {
            ShrunkMismatch shrunk = attempt();
            if (shrunk.shrinkage.after == shrunk.shrinkage.before) return std::nullopt;
            if (!mismatch_.case_file.empty()) save(shrunk.failing);
            report_.tally.failure->differences = shrunk.differences;
            mismatch_.shrinkage = shrunk.shrinkage;
            return shrunk;
        } catch (const Error& error) {
            report_.warnings.push_back(fmt::format("the failing case was not shrunk: {}", error.what()));
            return std::nullopt;
        }
    }

    // A case that is saved keeps no more of a snapshot than it touches.
    Case without_snapshot(const Case& start) const {
        if (!start.setup->is_on_snapshot) return start;
        return in_worker([&] {
            const Environment environment = subject_.environment_for(routine_);
            const auto unicorn = make_unicorn_engine(environment);
            Excerpt excerpt(environment, *unicorn, Excerpt::Overwritten::kept);
            Case taken = excerpt.take(start, routine_.entry->budget);
            taken.setup = excerpt.setup();
            return taken;
        });
    }

    void capture_frames(const Case& failing) {
        std::vector<html::FramePair> frames = html::frames_of(failing);
        if (frames.empty()) return;
        try {
            mismatch_.frames = in_worker([&] {
                RoutineTrial trial(subject_, routine_, built_, options_.oracle);
                trial.compare(failing);
                for (html::FramePair& frame : frames) {
                    frame.expected = read_frame(frame, trial.oracle.engine().memory());
                    frame.actual = read_frame(frame, trial.port.memory());
                }
                return frames;
            });
        } catch (const Error& error) {
            mismatch_.why_no_frames = error.what();
        }
    }

    void save(const Case& failing) {
        if (options_.source.saved) {
            mismatch_.case_file = options_.saved_case_file;
            return;
        }
        const auto file = options_.out / fmt::format("{}-seed{}-case{}.json", file_stem_of(failing.routine),
                                                     failing.seed, failing.index);
        try {
            lifter::make_private_folder(options_.out);
            save_case(file, failing);
            mismatch_.case_file = file;
        } catch (const Error& error) {
            report_.warnings.push_back(fmt::format("the failing case was not saved: {}", error.what()));
        }
    }

    const Subject& subject_;
    const FuzzOptions& options_;
    const TestedPort& port_;
    const BuiltPort& built_;
    const Examination::Found& found_;
    const ListedRoutine& routine_;
    RoutineReport& report_;
    Mismatch& mismatch_;
};

} // namespace

void explain_mismatch(const Examination::Setting& setting, const Examination& examination, RoutineReport& report) {
    report.mismatch.emplace();
    try {
        const Examination::Found found = examination.find_case(report.tally.failure->index);
        Explainer(setting, found, report).explain();
    } catch (const Error& error) {
        report.mismatch->bisection.reason = fmt::format("it could not be bisected: {}", error.what());
    }
}

} // namespace podlift::harness
