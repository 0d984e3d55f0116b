#include "harness/tools/selftest/selftest.hpp"

#include <dlfcn.h>

#include <atomic>

#include "harness/process/pool.hpp"
#include "harness/tools/fuzz/tally.hpp"
#include "harness/tools/selftest/effects.hpp"
#include "harness/tools/selftest/form_cases.hpp"
#include "support/error.hpp"

namespace podlift::harness::selftest {
namespace {

constexpr std::size_t max_forms = 10'000;
constexpr u64 cases_for_effects = 32; // Each steps the host CPU twice.

// A form is run by one worker, which alone writes its counts.
using FormCounts = std::array<Counts, max_forms>;

const u64& fast_entries_of(const std::filesystem::path& library) {
    void* const handle = dlopen(library.c_str(), RTLD_NOW | RTLD_LOCAL);
    const void* const counter = handle == nullptr ? nullptr : dlsym(handle, Suite::fast_entries_symbol);
    if (counter == nullptr) throw Error("cannot load the port: {}", dlerror());
    return *static_cast<const u64*>(counter);
}

class FormRunner {
public:
    FormRunner(const Suite& suite, const std::filesystem::path& library, OracleKind oracle)
        : suite_(suite),
          fast_entries_(fast_entries_of(library)),
          trial_(suite.environment(), suite.program(), library, oracle) {}

    Tally run(const FormRoutine& routine, const Options& options, Counts& counts) {
        if (!trial_.port.bind(routine.name)) throw Error("the port has no routine for {}", routine.text());
        FormCases cases(routine, options.seed);
        const bool is_x87 = routine.form.instruction && routine.form.instruction->is_x87();
        const bool may_be_fast = suite_.has_fast_x87(routine);
        Tally tally;
        for (u64 index = 0; index < options.cases && !tally.failure; ++index) {
            const Case& start = cases.make(index);
            const u64 entries = fast_entries_;
            Finding finding =
                trial_.run(start, {case_budget, may_be_fast ? PoppedRegisters::ignored : PoppedRegisters::compared});
            tally.corrections += trial_.oracle.take_corrections();
            const bool was_fast = fast_entries_ != entries;
            // The reference model ran after all, and it must keep popped registers too.
            if (may_be_fast && !was_fast && finding.oracle.outcome.returned() &&
                finding.kind == Finding::Kind::agreed) {
                finding = trial_.run(start, {case_budget, PoppedRegisters::compared});
                trial_.oracle.take_corrections();
            }
            ++counts.cases;
            if (finding.oracle.outcome.returned()) ++counts.returned;
            if (is_x87) ++(was_fast ? counts.fast_x87 : counts.reference_x87);
            if (trial_.oracle.has_overruled_unicorn()) ++counts.overruled;
            if (finding.kind == Finding::Kind::exhausted) finding.problem = "the oracle ran out of steps";
            if (finding.kind != Finding::Kind::agreed)
                tally.failure = Failure{index, finding.problem, finding.differences};
        }
        if (!tally.failure && trial_.oracle.kind() == OracleKind::native)
            tally.failure = check_effects_of(routine, cases, std::min(options.cases, cases_for_effects));
        counts.forms = 1;
        return tally;
    }

private:
    std::optional<Failure> check_effects_of(const FormRoutine& routine, FormCases& cases, u64 count) {
        if (!routine.form.instruction) return std::nullopt;
        const Footprint footprint(suite_.environment(), routine.address, routine.form.instruction);
        for (u64 index = 0; index < count; ++index) {
            const auto problem = check_effects(trial_.oracle, footprint, cases.make(index));
            trial_.oracle.take_corrections(); // The report counts only those of the comparisons.
            if (problem) return Failure{index, "its effects are described wrongly: " + *problem};
        }
        return std::nullopt;
    }

    const Suite& suite_;
    const u64& fast_entries_;
    Trial trial_;
};

FormFailure explain(const FormRoutine& routine, const Failure& failure, u64 seed) {
    FormCases cases(routine, seed);
    cases.make(failure.index);
    return {routine.form.family,   routine.text(),  failure.index,
            cases.operands_text(), failure.problem, failure.differences};
}

// Where a worker was when it failed.
std::string unfinished(const std::vector<FormRoutine>& routines, const Turns& turns, const FormCounts& counts) {
    for (std::size_t i = 0; i < turns.begun(); ++i) {
        if (counts[i].forms == 0) return fmt::format("{}, case {}: ", routines[i].text(), counts[i].cases);
    }
    return "";
}

} // namespace

Counts& Counts::operator+=(const Counts& other) {
    forms += other.forms;
    cases += other.cases;
    returned += other.returned;
    fast_x87 += other.fast_x87;
    reference_x87 += other.reference_x87;
    overruled += other.overruled;
    return *this;
}

Counts OracleReport::total() const {
    Counts sum;
    for (const auto& [family, counts] : families) sum += counts;
    return sum;
}

OracleReport compare_forms(const Suite& suite, const std::filesystem::path& library, OracleKind oracle,
                           const Options& options) {
    const std::vector<FormRoutine>& routines = suite.routines();
    const Shared<FormCounts> counts;
    Turns turns(routines.size());
    const auto work = [&](unsigned) {
        FormRunner runner(suite, library, oracle);
        std::map<u64, Tally> tallies;
        while (const auto form = turns.take()) tallies[*form] = runner.run(routines[*form], options, counts->at(*form));
        return tallies;
    };
    const auto show_progress = [&] {
        if (options.progress)
            options.progress(fmt::format("comparing with {}", name_of(oracle)), turns.begun(), routines.size());
    };

    OracleReport report{oracle};
    std::map<std::size_t, Failure> failures;
    try {
        for (const std::map<u64, Tally>& tallies : in_workers(options.jobs, work, show_progress)) {
            for (const auto& [form, tally] : tallies) {
                report.corrections += tally.corrections;
                if (tally.failure) failures[form] = *tally.failure;
            }
        }
    } catch (const Error& error) {
        throw Error("{}{}", unfinished(routines, turns, *counts), error.what());
    }
    for (std::size_t i = 0; i < routines.size(); ++i) report.families[routines[i].form.family] += counts->at(i);
    for (const auto& [i, failure] : failures) report.failures.push_back(explain(routines[i], failure, options.seed));
    return report;
}

} // namespace podlift::harness::selftest
