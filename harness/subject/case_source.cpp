#include "harness/subject/case_source.hpp"

#include "harness/compare/describe.hpp"
#include "harness/unicorn/unicorn_engine.hpp"
#include "lifter/support/error.hpp"

namespace podlift::harness {

CaseSource::CaseSource(const Subject& subject, const Routine& routine, const CaseOptions& options)
    : environment_{subject.image()}, saved_(options.saved), setup_observer_(options.setup_observer) {
    if (saved_) {
        saved_->cpu.eip = routine.start;
        return;
    }
    generator_.emplace(subject.image(), subject.manifest(), *routine.entry, options.generator,
                       [this](const Case& start, const lifter::RoutineEntry& callee) { return call(start, callee); });
}

Case CaseSource::make(u64 index) { return saved_ ? *saved_ : generator_->make(index); }

CallEffect CaseSource::call(const Case& start, const lifter::RoutineEntry& callee) {
    if (!unicorn_) unicorn_ = make_unicorn_engine(environment_);
    const Result result = unicorn_->run(start, callee.budget, setup_observer_);
    if (result.outcome.reason == Reason::budget) {
        throw Error("{} did not return within its budget of {} instructions", callee.name, callee.budget);
    }
    if (!result.outcome.returned())
        throw Error("{} did not return: {}", callee.name, outcome_text(result.outcome, result.cpu.eip));
    return {result.cpu, unicorn_->memory().changes(start)};
}

} // namespace podlift::harness
