#include "harness/tools/selftest/selftest.hpp"

#include "harness/engines/symbols.hpp"
#include "harness/process/pool.hpp"
#include "harness/tools/selftest/effects.hpp"
#include "harness/tools/selftest/form_cases.hpp"
#include "support/error.hpp"

namespace podlift::harness::selftest {
namespace {

constexpr std::size_t max_forms = 10'000;
constexpr u64 cases_for_effects = 32; // Each steps the host CPU twice.

// A form is run by one worker, which alone writes its counts.
using FormCounts = std::array<Counts, max_forms>;

// What one worker has found. Failures are by the form's position in the suite.
struct Findings {
    Corrections corrections;
    std::map<u64, FormFailure> failures;
};

class FormRunner {
public:
    FormRunner(const Suite& suite, const std::filesystem::path& library, OracleKind oracle)
        : suite_(suite),
          fast_entries_(*static_cast<const u64*>(load_symbol(library, Suite::fast_entries_symbol))),
          trial_(suite.environment(), suite.program(), library, oracle) {}

    void run(u64 position, const Options& options, Counts& counts) {
        const FormRoutine& routine = suite_.routines()[position];
        if (!trial_.port.bind(routine.name)) throw Error("the port has no routine for {}", routine.text());
        FormCases cases(routine, options.seed);
        const bool is_x87 = routine.form.instruction && routine.form.instruction->is_x87();
        const bool may_be_fast = suite_.has_fast_x87(routine);
        // The case is the last that was made.
        const auto fail = [&](u64 index, const std::string& problem, const std::vector<Difference>& differences) {
            found.failures[position] = {routine.form.family,   routine.text(), index,
                                        cases.operands_text(), problem,        differences};
        };
        for (u64 index = 0; index < options.cases; ++index) {
            const Case& start = cases.make(index);
            const u64 entries = fast_entries_;
            Finding finding =
                trial_.run(start, {case_budget, may_be_fast ? PoppedRegisters::ignored : PoppedRegisters::compared});
            found.corrections += trial_.oracle.take_corrections();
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
            if (finding.kind != Finding::Kind::agreed) return fail(index, finding.problem, finding.differences);
        }
        if (trial_.oracle.kind() != OracleKind::native || !routine.form.instruction) return;
        const Footprint footprint(suite_.environment(), routine.address, routine.form.instruction);
        for (u64 index = 0; index < std::min(options.cases, cases_for_effects); ++index) {
            const auto problem = check_effects(trial_.oracle, footprint, cases.make(index));
            trial_.oracle.take_corrections(); // The report counts only those of the comparisons.
            if (problem) return fail(index, "its effects are described wrongly: " + *problem, {});
        }
    }

    Findings found;

private:
    const Suite& suite_;
    const u64& fast_entries_;
    Trial trial_;
};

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
        while (const auto form = turns.take()) {
            runner.run(*form, options, counts->at(*form));
            counts->at(*form).forms = 1;
        }
        return runner.found;
    };
    const auto show_progress = [&] {
        if (options.progress)
            options.progress(fmt::format("comparing with {}", name_of(oracle)), turns.begun(), routines.size());
    };

    OracleReport report{oracle};
    std::map<u64, FormFailure> failures;
    try {
        for (Findings& found : in_workers(options.jobs, work, show_progress)) {
            report.corrections += found.corrections;
            failures.merge(found.failures);
        }
    } catch (const Error& error) {
        throw Error("{}{}", unfinished(routines, turns, *counts), error.what());
    }
    for (std::size_t i = 0; i < routines.size(); ++i) report.families[routines[i].form.family] += counts->at(i);
    for (const auto& [i, failure] : failures) report.failures.push_back(failure);
    return report;
}

} // namespace podlift::harness::selftest
