#include "harness/tools/fuzz/examination.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <ctime>

#include "harness/process/pool.hpp"
#include "harness/subject/hand_ports.hpp"
#include "harness/subject/routine_trial.hpp"
#include "harness/tools/fuzz/constant_inputs.hpp"
#include "harness/tools/fuzz/fallbacks.hpp"
#include "harness/tools/fuzz/port_checks.hpp"

namespace podlift::harness {
namespace {

using Clock = std::chrono::steady_clock;

constexpr u64 max_cases_to_repeat = 1'000'000, max_direct_cases = 200;
// Variations of long calls are fewer, so that all of them together take about this many instructions.
constexpr u64 steps_of_variations = 200'000'000, min_variations = 8;
constexpr u64 patience_with_quick_builds = 4;

// More than any run reaches. The further cases of a timed run are numbered from here.
constexpr u64 cases_of_a_timed_run = 1'000'000'000'000'000;

// Lists those that ran, and warns of the others.
void note_hand_ports(const std::vector<const HandPort*>& ports, RoutineReport& report) {
    for (const HandPort* port : ports) {
        if (report.tally.reached.contains(port->address)) {
            report.hand_ports.push_back(port->entry);
        } else if (!report.tally.failure) {
            report.warnings.push_back(fmt::format("no case ran the hand port of {}", port->entry->name));
        }
    }
}

std::shared_ptr<const Fixture> recording_of(const FuzzOptions& options, const ListedRoutine& routine) {
    const auto found = options.recordings.find(routine.name());
    return found == options.recordings.end() ? nullptr : found->second;
}

const ListedRoutine& as_first_run(const Examination::Setting& setting, const ListedRoutine& routine) {
    const auto recording = recording_of(setting.options, routine);
    // NOLINTNEXTLINE(bugprone-return-const-ref-from-parameter): the subject owns it
    return recording ? routine_for(setting.subject, routine, *recording) : routine;
}

// A traced build counts its steps only while it is observed.
struct StepCounter final : Observer {
    bool before(Address, const Paused&) override { return true; }
};

CaseOptions selecting(CaseOptions options, CaseOptions::Selection selection) {
    options.selection = selection;
    return options;
}

} // namespace

Examination::Examination(const Setting& setting, const ListedRoutine& routine, const Tally* of_shards)
    : setting_(setting),
      listed_(routine),
      routine_(as_first_run(setting, routine)),
      own_{&routine_, setting.options.source},
      of_shards_(of_shards),
      patience_(setting.built.build == PortBuild::quick ? patience_with_quick_builds : 1) {
    own_.source.recording = recording_of(setting.options, routine);
}

bool Examination::is_interrupted() const {
    return setting_.options.is_interrupted && setting_.options.is_interrupted();
}

void Examination::run_own_cases() {
    const FuzzOptions& options = setting_.options;
    const u64 listed = options.time ? cases_of_a_timed_run : routine_.entry->cases;
    if (setting_.port.is_the_users() && !routine_.entry->inputs) {
        // This throws if the port lacks the routine, before a search has been spent on it.
        in_worker(
            [&] { return RoutineTrial(setting_.subject, routine_, setting_.built, OracleKind::unicorn).rules.budget; });
    }
    own_.source = with_corpus(setting_.subject, routine_, own_.source);
    own_.count = options.source.saved ? 1 : is_recorded() ? routine_.entry->cases : options.cases.value_or(listed);
    has_ignored_count_ =
        options.cases && own_.count > routine_.entry->cases && !has_inputs(setting_.subject, routine_, own_.source);
    if (has_ignored_count_) own_.count = routine_.entry->cases;
    if (of_shards_ == nullptr) {
        const auto start = Clock::now();
        tally_ = run(own_, [&] {
            return is_interrupted() || (options.time && Clock::now() - start >= *options.time / setting_.turns);
        });
        if (own_.count == cases_of_a_timed_run) tally_.is_cut_short = is_interrupted();
        return;
    }
    // A single run stops at its first failure, where other shards went on. The cases up to it are run again, so that
    // the counts are the same, unless they are very many.
    Stage repeated = own_;
    if (of_shards_->failure) repeated.count = std::min(own_.count, of_shards_->failure->index + 1);
    has_all_cases_ = !of_shards_->failure || repeated.count > max_cases_to_repeat;
    tally_ = has_all_cases_ ? *of_shards_ : run(repeated, nullptr);
}

bool Examination::wants_further_cases() const {
    const FuzzOptions& options = setting_.options;
    if (options.source.saved || options.further == FurtherCases::never) return false;
    // A hand port need only handle what `inputs` gives.
    return options.further == FurtherCases::always ||
           (routine_.entry->searches && hand_ports_of(setting_.built, routine_).empty());
}

void Examination::plan_further_cases() {
    if (!tally_.lessons.empty() || (tally_.failure && tally_.failure->index < own_.count)) return;
    const CaseOptions searched = selecting(setting_.options.source, CaseOptions::Selection::searched);
    if (is_recorded()) {
        plan_after_recording();
    } else if (wants_further_cases()) {
        if (routine_.entry->inputs) further_.push_back({&routine_, searched, &Tally::searched, true});
        const ListedRoutine* const direct = setting_.subject.direct_call_of(routine_);
        if (direct != nullptr && hand_ports_of(setting_.built, routine_).empty())
            further_.push_back({direct, searched, &Tally::direct, true});
    }
    for (Stage& stage : further_) {
        try {
            if (stage.needs_corpus && !is_interrupted())
                stage.source = with_corpus(setting_.subject, *stage.routine, stage.source);
        } catch (const Error&) {
            stage.source.corpus.reset(); // The report says that the search has failed.
        }
    }
}

void Examination::plan_after_recording() {
    using enum CaseOptions::Selection;
    const Subject& subject = setting_.subject;
    const Fixture& recording = *own_.source.recording;
    if (wants_further_cases()) {
        // A change that makes a call much longer has made it endless.
        lifter::RoutineEntry limited = *routine_.entry;
        limited.budget = recording.budget ? 2 * *recording.budget : limited.budget;
        further_.push_back({&subject.variant_of(routine_, limited), selecting(own_.source, varied), &Tally::varied});
        const auto has_first_setup = [&](const FixtureCase& each) {
            return each.start.setup == recording.cases.front().start.setup && each.start.memory.regions.empty();
        };
        if (std::ranges::all_of(recording.cases, has_first_setup))
            further_.push_back({&routine_, selecting(own_.source, searched), &Tally::searched, true});
    }
    const CaseOptions& source = setting_.options.source;
    const bool has_lua = listed_.entry->inputs || listed_.entry->setup;
    const bool can_use_lua = !has_lua || !lua_failure(subject, listed_, source, 0);
    if (listed_.entry->inputs && can_use_lua) {
        further_.push_back({&listed_, source, &Tally::after_recorded});
    } else if (wants_further_cases()) {
        const auto entry = with_automatic_inputs(*listed_.entry, can_use_lua ? listed_.entry->setup : std::nullopt);
        further_.push_back({&subject.variant_of(listed_, entry), source, &Tally::after_recorded, true});
    }
}

u64 Examination::count_of(const Stage& stage) const {
    const u64 listed = setting_.options.cases.value_or(listed_.entry->cases);
    if (stage.returned == &Tally::searched) return findings_of(*stage.source.corpus).kept;
    if (stage.returned == &Tally::direct) return std::min(own_.count, max_direct_cases);
    if (stage.returned == &Tally::after_recorded) return listed;
    return std::min(listed, std::max(steps_of_variations / stage.routine->entry->budget, min_variations));
}

void Examination::run_further_cases() {
    plan_further_cases();
    u64 next_index = own_.count;
    for (Stage& stage : further_) {
        if (stage.needs_corpus && !stage.source.corpus) continue;
        stage.count = count_of(stage);
        stage.first_index = std::exchange(next_index, next_index + stage.count);
        if (has_all_cases_ || tally_.failure || stage.count == 0) continue;
        const Tally found = run(stage, [this] { return is_interrupted(); });
        tally_.*stage.returned = found.returned;
        tally_.add_discoveries(found);
    }
    if (!has_all_cases_ && !further_.empty() && is_interrupted()) tally_.is_cut_short = true;
    if (of_shards_ != nullptr && !tally_.failure) tally_ = *of_shards_;
}

Tally Examination::run(const Stage& stage, const std::function<bool()>& should_stop) {
    const FuzzOptions& options = setting_.options;
    for (;;) {
        Tally found =
            run_campaign(setting_.subject, *stage.routine, setting_.built,
                         {stage.count, options.shard, stage.source, options.oracle, !setting_.port.is_the_users(),
                          options.port.jobs, should_stop, options.port.progress, patience_});
        if (found.failure && found.failure->is_timed_out && was_only_slow(stage, *found.failure)) continue;
        if (found.failure) found.failure->index += stage.first_index;
        return found;
    }
}

// The optimised build has a time limit, since it does not count instructions. The traced build does count them, and
// so tells a slow port from an endless one. If it is only slow, it is given several times what the traced one took.
bool Examination::was_only_slow(const Stage& stage, const Failure& failure) {
    constexpr u64 spare_steps = 10'000, margin = 4;
    const Subject& subject = setting_.subject;
    const BuiltPort traced = setting_.port.build(PortBuild::traced, failure.reached);
    const std::clock_t taken = in_worker([&] {
        const Environment environment = subject.environment_for(*stage.routine);
        const Case start = CaseSource(subject, *stage.routine, stage.source).make(failure.index);
        LiftedEngine engine(environment, traced.library);
        bind_routine(engine, traced, *stage.routine);
        const std::clock_t begun = std::clock();
        StepCounter counter;
        const Result result = engine.run(start, 2 * failure.steps + spare_steps, &counter);
        const bool has_ended = result.outcome.reason != Reason::budget;
        return has_ended ? std::clock() - begun : 0;
    });
    const std::chrono::milliseconds needed(margin * taken / (CLOCKS_PER_SEC / 1000));
    if (needed <= LiftedEngine::time_for(failure.steps * patience_)) return false;
    while (LiftedEngine::time_for(std::max<u64>(failure.steps, 1) * patience_) < 2 * needed) patience_ *= 2;
    return true;
}

Examination::Found Examination::find_case(u64 index) const {
    const Stage* stage = &own_;
    for (const Stage& each : further_) {
        if (each.count != 0 && index >= each.first_index) stage = &each;
    }
    Case start = CaseSource(setting_.subject, *stage->routine, stage->source).make(index - stage->first_index);
    start.index = index;
    return {*stage->routine, std::move(start),
            stage != &own_ && !(stage->returned == &Tally::after_recorded && !stage->needs_corpus), stage->source};
}

void Examination::add_remarks_on_cases(RoutineReport& report) const {
    const FuzzOptions& options = setting_.options;
    const auto assume = [&](const char* kind, std::string text) { report.assumes.push_back({kind, std::move(text)}); };
    if (setting_.built.build == PortBuild::quick)
        assume("quick", "an unoptimised build; run without --quick to test the one that ships");
    if (setting_.built.x87 == X87Choice::host)
        assume("host_x87", "a port that is built with PODLIFT_HOST_X87, on this processor");
    if (options.source.saved) return assume("cut_short", "one saved case");
    if (options.shard.count > 1)
        assume("cut_short",
               fmt::format("the cases of one shard of {}; `podlift merge` judges all", options.shard.count));
    for (const Stage& stage : further_) {
        if (stage.needs_corpus && !stage.source.corpus && !tally_.is_cut_short)
            assume("no_search", fmt::format("the {} alone, since the search for further cases failed",
                                            is_recorded() ? "recorded calls" : "written inputs"));
        if (stage.returned == &Tally::direct && stage.count != 0 && tally_.direct == 0 && !tally_.is_cut_short)
            assume("no_search",
                   fmt::format("what {} passes to it, since no direct call returned", routine_.start_name));
    }
    const std::vector<const HandPort*> hand_ports = hand_ports_of(setting_.built, routine_);
    const bool has_narrow_cases = routine_.entry->inputs || routine_.entry->enter_at || is_recorded();
    if (hand_ports.empty() && has_narrow_cases && !wants_further_cases())
        assume("no_search", "the entry's own cases alone, since the search is turned off");

    if (const auto& all = setting_.built.hand_ports) {
        for (const Address entry : all->left_out) {
            if (tally_.reached.contains(entry))
                assume("port", fmt::format("--no-hand having left out the folder's hand port at {:#x}", entry));
        }
    }
    for (const HandPort* port : hand_ports) {
        const std::string& name = port->entry->name;
        if (!tally_.reached.contains(port->address)) {
            report.assumes.push_back(
                {"not_run", fmt::format("the hand port of {}, which no case ran", name), port->address, name});
            continue;
        }
        if (setting_.port.is_the_users() && !port->is_shipped)
            assume("port", fmt::format("--hand having replaced {}, which the folder does not do", name));
        const u64 cases = std::min(own_.count, tally_.cases * options.shard.count);
        for (const std::string& input :
             constant_inputs(setting_.subject, routine_, own_.source, cases, port->address)) {
            report.assumes.push_back({"constant_input",
                                      fmt::format("an input of {} that never varied: {}", name, input), std::nullopt,
                                      input.substr(0, input.find(" = "))});
        }
    }
}

RoutineReport Examination::judgement() const {
    const Evidence evidence = setting_.options.source.saved ? Evidence::one_case : Evidence::campaign;
    return judge(setting_.subject, routine_, tally_, evidence);
}

RoutineReport Examination::report() const {
    const Subject& subject = setting_.subject;
    RoutineReport report = judgement();
    report.is_recorded = is_recorded();
    if (own_.source.corpus) report.findings = findings_of(*own_.source.corpus);
    if (routine_.entry->inputs && !is_recorded() && !further_.empty() && further_.front().source.corpus)
        report.findings = findings_of(*further_.front().source.corpus);
    note_hand_ports(hand_ports_of(setting_.built, routine_), report);
    add_assumptions(subject, routine_, report);
    if (!tally_.lessons.empty()) return report;
    if (has_ignored_count_)
        report.warnings.push_back(fmt::format("it has no inputs, so --cases does not raise its {} cases", own_.count));
    if (!tally_.failure) add_remarks_on_cases(report);

    std::vector<CaseRange> ranges{
        {&routine_, own_.source, std::min(own_.count, tally_.cases * setting_.options.shard.count), patience_}};
    for (const Stage& stage : further_) {
        if (stage.count != 0) ranges.push_back({stage.routine, stage.source, stage.count, patience_});
    }
    if (setting_.port.is_the_users())
        check_users_port(subject, routine_, setting_.port, setting_.built, ranges, report);
    return report;
}

} // namespace podlift::harness
