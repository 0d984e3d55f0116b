#include "harness/subject/case_source.hpp"

#include "harness/cases/layout.hpp"
#include "harness/compare/describe.hpp"
#include "harness/engines/unicorn/unicorn_engine.hpp"
#include "harness/inputs/automatic/corpus.hpp"
#include "harness/inputs/recorded/variation.hpp"
#include "harness/process/pool.hpp"
#include "support/error.hpp"
#include "x87/words.hpp"

namespace podlift::harness {
namespace {

using Selection = CaseOptions::Selection;

bool needs_search(const ListedRoutine& routine, const CaseOptions& options) {
    if (options.saved || options.generator.dry_run) return false;
    return options.selection == Selection::searched ||
           (options.selection == Selection::own && !routine.entry->inputs && !options.recording);
}

automatic::Basis basis_of(const ListedRoutine& routine, const CaseOptions& options) {
    using enum automatic::Basis;
    if (options.recording) return recorded_calls;
    if (routine.entry->inputs) return written_inputs;
    return options.selection == Selection::searched ? callers_setup : setup;
}

} // namespace

CaseOptions with_corpus(const Subject& subject, const ListedRoutine& routine, CaseOptions options) {
    if (options.corpus || !needs_search(routine, options)) return options;
    options.corpus = std::make_shared<const automatic::Corpus>(
        in_worker([&] { return CaseSource(subject, routine, options).automatic()->corpus(); }));
    return options;
}

const ListedRoutine& routine_for(const Subject& subject, const ListedRoutine& routine, const Fixture& fixture) {
    if (routine.obstacle) return routine; // NOLINT(bugprone-return-const-ref-from-parameter): the subject owns it
    lifter::RoutineEntry entry = *routine.entry;
    if (fixture.is_direct) entry.enter_at.reset();
    entry.budget = std::max(entry.budget, fixture.budget.value_or(0));
    entry.cases = fixture.cases.size();
    entry.expect.clear();
    entry.guesses.clear();
    return subject.variant_of(routine, std::move(entry));
}

CaseSource::CaseSource(const Subject& subject, const ListedRoutine& routine, const CaseOptions& options)
    : subject_(subject), routine_(routine), options_(options) {
    options_.generator.snapshot = subject.snapshot();
    // A case that was written without a set-up gets the stack and the thread's storage that this binary asks for.
    if (options_.saved && *options_.saved->setup == Layout().thread_memory(0)) {
        if (const Layout own(subject.image()); own.stack_top() == Layout().stack_top())
            options_.saved->setup = std::make_shared<const Layer>(own.thread_memory(0));
    }
    if (options_.saved && subject.snapshot() != nullptr) lay_on_snapshot(*options_.saved);
    if (!options.saved && !options.recording) {
        generator_.emplace(
            subject.image(), subject.manifest(), *routine.entry, options_.generator,
            [this](const Case& start, const lifter::RoutineEntry& callee) { return call(start, callee); });
    }
    if (!needs_search(routine, options)) return;
    automatic_ = std::make_unique<AutomaticCases>(
        subject.environment_for(routine), *routine.entry, [this](u64 index) { return make_base(index); },
        basis_of(routine, options), options.generator.seed, options.corpus);
}

Case CaseSource::make(u64 index) {
    Case start = automatic_ ? automatic_->make(index) : make_base(index);
    start.is_direct = routine_.is_direct;
    return start;
}

Case CaseSource::make_base(u64 index) {
    if (generator_) return generator_->make(index);
    if (options_.saved) {
        options_.saved->cpu.eip = routine_.start;
        return *options_.saved;
    }
    const Fixture& recording = *options_.recording;
    const GeneratorOptions& chosen = options_.generator;
    Case start = options_.selection == Selection::varied ? varied_call(subject_.image(), recording, chosen.seed, index)
                                                         : recording.cases.at(index % recording.cases.size()).start;
    start.seed = chosen.seed;
    start.index = index;
    start.cpu.eip = routine_.start;
    for (std::size_t call = 0; chosen.control_word && call < start.call_count(); ++call)
        start.cpu_of(call).fpu.control = x87::as_loaded(*chosen.control_word);
    return start;
}

// It has the stubs of both entries, though what it is to run is never stubbed.
SetupCallResult CaseSource::call(const Case& start, const lifter::RoutineEntry& callee) {
    Environment environment = subject_.environment_for(routine_);
    environment.heap = subject_.image().heap;
    for (const std::string& name : callee.stubs) {
        if (const auto address = subject_.address_of(name))
            environment.stubs[*address] = subject_.manifest().stub(name);
    }
    environment.stubs.erase(start.cpu.eip);
    SetupEngine& engine = setup_engines_.try_emplace(environment.stubs, SetupEngine{environment}).first->second;
    if (!engine.unicorn) engine.unicorn = make_unicorn_engine(engine.environment);

    const Result result = engine.unicorn->run(start, callee.budget, options_.setup_observer);
    if (result.outcome.reason == Reason::budget) {
        throw Error("{} did not return within its budget of {} instructions", callee.name, callee.budget);
    }
    if (!result.outcome.returned())
        throw Error("{} did not return: {}", callee.name, outcome_text(result.outcome, result.cpu.eip));
    return {result.cpu, engine.unicorn->memory().changes(start)};
}

} // namespace podlift::harness
