#include "harness/tools/fuzz/campaign.hpp"

#include <algorithm>
#include <atomic>

#include "harness/cases/layout.hpp"
#include "harness/engines/exceptions.hpp"
#include "harness/process/pool.hpp"
#include "harness/subject/hand_ports.hpp"
#include "harness/tools/fuzz/scouting.hpp"
#include "support/error.hpp"

namespace podlift::harness {
namespace {

using lifter::Expectation;

class Worker {
public:
    Worker(const Subject& subject, const ListedRoutine& routine, const BuiltPort& port, const CampaignOptions& options)
        : subject_(subject),
          entry_(*routine.entry),
          environment_(subject.environment_for(routine)),
          rules_{entry_.budget, subject.popped_registers(routine), options.learns,
                 &subject.manifest().accepted_undefined, options.patience},
          is_further_(options.source.selection != CaseOptions::Selection::own ||
                      (routine.is_direct && !options.source.recording)),
          source_(subject, routine, options.source),
          trial_(environment_, subject.program(), port.library, options.oracle),
          scouting_(subject, routine, options.oracle) {
        rules_.trusts_inputs = !is_further_ && (entry_.inputs || options.source.recording || options.source.saved);
        bind_routine(trial_.port, port, routine);
        if (!port.failures.empty())
            compiler_message_ = "\nthe port does not compile:\n" + port.failures.begin()->second;
        tally_.expectations.resize(entry_.expect.size());
    }

    // False if the case has failed.
    bool run(u64 index) {
        try {
            const Case start = source_.make(index);
            Finding finding = scouting_.run(trial_, start, rules_);
            // No caller need ever come to an instruction that the search has found, and the port stops there by name.
            if (is_further_ && finding.kind == Finding::Kind::port_trapped &&
                finding.oracle.outcome.reason == Reason::unsupported)
                finding.kind = Finding::Kind::agreed;
            count(start, finding);
            if (finding.kind != Finding::Kind::differed && finding.kind != Finding::Kind::port_trapped) return true;
            const std::vector<Address>& reached = trial_.oracle.path().reached;
            if (!finding.problem.empty())
                finding.problem = fmt::format("case {}: {}{}", index, finding.problem, compiler_message_);
            tally_.failure = {index,
                              finding.problem,
                              finding.differences,
                              {reached.begin(), reached.end()},
                              finding.is_timed_out,
                              trial_.oracle.path().has_repeated ? entry_.budget : trial_.oracle.path().steps};
        } catch (const Error& error) {
            tally_.failure = {index, error.what()};
        }
        return false;
    }

    const Tally& finish() {
        tally_.corrections = trial_.oracle.take_corrections();
        return tally_;
    }

private:
    void count(const Case& start, const Finding& finding) {
        ++tally_.cases;
        tally_.has_stored_among_code |= has_stored_among_code();
        tally_.lessons.merge(finding.lessons);
        tally_.undefined_causes.insert(finding.undefined_causes.begin(), finding.undefined_causes.end());
        if (finding.kind == Finding::Kind::exhausted) {
            ++tally_.exhausted;
            return;
        }
        if (finding.kind == Finding::Kind::astray) {
            ++tally_.astray;
            return;
        }
        if (finding.kind == Finding::Kind::undefined) {
            ++tally_.unjudged;
            return;
        }
        const Path& path = trial_.oracle.path();
        const Result& result = finding.oracle;
        ++(result.outcome.returned() ? tally_.returned : tally_.endings[ending_of(result)]);
        tally_.overruled += trial_.oracle.has_overruled_unicorn() && path.undefined_reads.empty();
        tally_.control_words.insert(start.cpu.fpu.control);
        for (const Address address : path.reached) {
            counted_.find_or_make(address, [&] { return tally_.reached.insert(address).second; });
        }
        for (std::size_t i = 0; i < entry_.expect.size(); ++i)
            tally_.expectations[i] += holds(entry_.expect[i], start, result);
    }

    Ending ending_of(const Result& result) {
        const Reason reason = result.outcome.reason;
        const Address eip = result.cpu.eip;
        // A handler has had its turn at a divide error.
        const bool skips_handler = result.outcome.kind() == OutcomeKind::fault && reason != Reason::divide;
        const Address handler =
            skips_handler ? installed_handler(environment_, trial_.oracle.engine().memory()).value_or(0) : 0;
        if (reason == Reason::memory && result.outcome.detail == eip) return {.reason = reason, .handler = handler};
        const lifter::Import* const import = import_that_stopped(subject_.image(), result.outcome, eip);
        return {reason, eip, import == nullptr ? 0 : import->address, handler};
    }

    bool has_stored_among_code() {
        return std::ranges::any_of(trial_.oracle.engine().memory().touched_pages(), [&](Address page) {
            return subject_.image().in_code_section(page) || subject_.image().in_code_section(page + page_size - 1);
        });
    }

    bool has_changed_memory(const Case& start) {
        const Space& memory = trial_.oracle.engine().memory();
        const ByteRange stack = memory.dead_stack(start.cpu.esp, start.cpu.esp + Layout::argument_room);
        return std::ranges::any_of(memory.changes(start),
                                   [&](const Patch& change) { return !stack.contains(change.address); });
    }

    bool holds(const Expectation& expectation, const Case& start, const Result& result) {
        switch (expectation.kind) {
        case Expectation::Kind::changed:
            return expectation.name.empty() ? has_changed_memory(start) : trial_.has_changed(start, expectation.name);
        case Expectation::Kind::reached:
            return trial_.oracle.path().has_reached(
                expectation.address ? *expectation.address : subject_.address_of(expectation.name).value_or(0));
        case Expectation::Kind::nonzero:
            return result.outcome.returned() &&
                   value_at(expectation.location, result.cpu, trial_.oracle.engine().memory()) != 0;
        case Expectation::Kind::faulted:
            return result.outcome.kind() == OutcomeKind::fault && result.cpu.eip == expectation.address;
        }
        return false;
    }

    const Subject& subject_;
    const lifter::RoutineEntry& entry_;
    Environment environment_;
    TrialRules rules_;
    bool is_further_;
    CaseSource source_;
    Trial trial_;
    Scouting scouting_;
    std::string compiler_message_;
    AddressTable<bool> counted_;
    Tally tally_;
};

// Turns count this shard's cases from 0.
Tally run_turns(const Subject& subject, const ListedRoutine& routine, const BuiltPort& port,
                const CampaignOptions& options, u64 count, bool may_repeat = true) {
    Turns turns(count, std::clamp<u64>(count / options.jobs / 256, 1, 32));
    const unsigned jobs = turns.workers(options.jobs);
    const std::vector<Shared<std::atomic<u64>>> current_cases(jobs);

    const auto work = [&](unsigned number) {
        Worker worker(subject, routine, port, options);
        while (const auto turn = turns.take()) {
            const u64 index = *turn * options.shard.count + options.shard.index;
            current_cases[number]->store(index, std::memory_order_relaxed);
            if (!worker.run(index)) turns.end_at(*turn);
        }
        return worker.finish();
    };
    const auto tick = [&] {
        if (options.should_stop && options.should_stop()) turns.stop();
        if (options.progress) options.progress(routine.name(), turns.begun(), count);
    };

    Tally total;
    bool has_lost_worker = false;
    try {
        for (const Tally& tally : in_workers(jobs, work, tick)) total.add(tally);
    } catch (const WorkerDied& death) {
        if (!may_repeat) throw Error("case {}: {}", current_cases[death.number]->load(), death.what());
        has_lost_worker = true;
    }
    // The worker's counts died with it. If it was killed from outside, the same cases will do better a second time.
    if (has_lost_worker) {
        CampaignOptions again = options;
        if (turns.is_stopping()) again.should_stop = nullptr;
        total = run_turns(subject, routine, port, again, turns.is_stopping() ? turns.begun() : count, false);
    }
    total.is_cut_short = !total.failure && total.cases < count;
    return total;
}

} // namespace

Tally run_campaign(const Subject& subject, const ListedRoutine& routine, const BuiltPort& port,
                   const CampaignOptions& options) {
    const auto turns_below = [&](u64 end) {
        return end / options.shard.count + (end % options.shard.count > options.shard.index);
    };
    Tally tally = run_turns(subject, routine, port, options, turns_below(options.cases));
    if (!tally.failure || options.jobs == 1) return tally;

    // Other workers may have counted cases beyond the failure, so those up to it are run again.
    CampaignOptions again = options;
    again.should_stop = nullptr;
    Tally exact = run_turns(subject, routine, port, again, turns_below(tally.failure->index + 1));
    return exact.failure ? exact : tally;
}

} // namespace podlift::harness
