#include "harness/subject/case_source.hpp"

#include "harness/compare/describe.hpp"
#include "harness/engines/unicorn/unicorn_engine.hpp"
#include "harness/inputs/automatic/corpus.hpp"
#include "harness/process/pool.hpp"
#include "support/error.hpp"

namespace podlift::harness {
namespace {

bool needs_search(const ListedRoutine& routine, const CaseOptions& options) {
    return !options.saved && !options.generator.dry_run && (!routine.entry->inputs || options.searches);
}

} // namespace

CaseOptions with_corpus(const Subject& subject, const ListedRoutine& routine, CaseOptions options) {
    if (options.corpus || !needs_search(routine, options)) return options;
    options.corpus = std::make_shared<const automatic::Corpus>(
        in_worker([&] { return CaseSource(subject, routine, options).automatic()->corpus(); }));
    return options;
}

void add_corpora(const Subject& subject, const std::vector<SearchJob>& searches, unsigned jobs,
                 const std::function<bool(u64 done)>& goes_on) {
    const auto search = [&](unsigned number) {
        const SearchJob& job = searches[number];
        return pack(CaseSource(subject, *job.routine, *job.options).automatic()->corpus());
    };
    const auto count = static_cast<unsigned>(searches.size());
    for (unsigned first = 0; first < count && goes_on(first); first += jobs) {
        const auto exits =
            run_workers(std::min(jobs, count - first), [&](unsigned each) { return search(first + each); });
        for (unsigned each = 0; each < exits.size(); ++each) {
            if (exits[each].kind != WorkerExit::Kind::answered) continue;
            searches[first + each].options->corpus =
                std::make_shared<const automatic::Corpus>(unpack<automatic::Corpus>(exits[each].text));
        }
    }
}

CaseSource::CaseSource(const Subject& subject, const ListedRoutine& routine, const CaseOptions& options)
    : environment_{.image = subject.image(), .heap = subject.image().heap},
      saved_(options.saved),
      setup_observer_(options.setup_observer),
      is_direct_(routine.is_direct) {
    if (saved_) {
        saved_->cpu.eip = routine.start;
        return;
    }
    generator_.emplace(subject.image(), subject.manifest(), *routine.entry, options.generator,
                       [this](const Case& start, const lifter::RoutineEntry& callee) { return call(start, callee); });
    if (!needs_search(routine, options)) return;
    using enum automatic::Basis;
    const automatic::Basis basis = routine.entry->inputs ? written_inputs : routine.is_direct ? callers_setup : setup;
    automatic_ = std::make_unique<AutomaticCases>(subject.environment_for(routine), *routine.entry, *generator_, basis,
                                                  options.generator.seed, options.corpus);
}

Case CaseSource::make(u64 index) {
    Case start = saved_ ? *saved_ : automatic_ ? automatic_->make(index) : generator_->make(index);
    start.is_direct = is_direct_;
    return start;
}

SetupCallResult CaseSource::call(const Case& start, const lifter::RoutineEntry& callee) {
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
