#include "harness/tools/fuzz/judgement.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "lifter/image/c_library.hpp"
#include "lifter/isa/flag_effect.hpp"
#include "lifter/manifest/identity.hpp"
#include "lifter/manifest/toml_text.hpp"

namespace podlift::harness {
namespace {

using lifter::Expectation;

Coverage coverage_of(const std::set<Address>& instructions, const std::set<Address>& reached) {
    return {instructions.size(), static_cast<std::size_t>(std::ranges::count_if(
                                     instructions, [&](Address address) { return reached.contains(address); }))};
}

RoutineReport measure(const Subject& subject, const ListedRoutine& routine, Tally tally) {
    RoutineReport report{.entry = routine.entry, .tally = std::move(tally)};
    for (const auto& [ending, count] : report.tally.endings) {
        if (const auto* import = subject.image().import_at(ending.import)) report.imports[ending] = import->name;
    }
    if (!routine.address) return report;
    const std::set<Address> own = subject.program().own_instructions(*routine.address);
    report.own = coverage_of(own, report.tally.reached);
    report.callees = coverage_of(subject.program().callee_instructions(*routine.address), report.tally.reached);
    std::ranges::set_difference(own, report.tally.reached, std::back_inserter(report.missed));
    return report;
}

std::string advice_on(const Subject& subject, const RoutineReport& report, const Ending& ending) {
    if (const lifter::Site* site = subject.program().find(ending.address); site != nullptr && site->instruction &&
                                                                           site->instruction->needs_io_privilege() &&
                                                                           ending.reason == Reason::protection)
        return fmt::format("DOS and Windows 95 allow `{}`; for that, put `io_privilege = true` under [binary]",
                           site->instruction->name());
    if (report.imports.contains(ending)) {
        return fmt::format("Give it a {} [import.{}]", ending.address == ending.import ? "stub with" : "`value` in",
                           lifter::toml_key(report.imports.at(ending)));
    }
    if (ending.reason == Reason::memory) return "Give it `inputs` whose pointers and sizes fit";
    if (Outcome{ending.reason}.kind() != OutcomeKind::fault) return "Change `inputs` to avoid that path";
    return "Change `inputs`, or list the address in `faults` if that is a normal result";
}

std::optional<std::string> lack_of_results(const Subject& subject, const RoutineReport& report) {
    const Tally& tally = report.tally;
    u64 results = tally.returned;
    std::pair<Ending, u64> commonest;
    for (const auto& [ending, count] : tally.endings) {
        if (report.is_listed(ending)) results += count;
        if (!report.is_listed(ending) && count > commonest.second) commonest = {ending, count};
    }
    if (tally.cases == 0) return "no case ran";
    if (is_enough_evidence(results, tally.cases)) return std::nullopt;

    const std::string lack =
        fmt::format("only {} of {} cases returned or ended in a listed fault", results, tally.cases);
    if (tally.unjudged > std::max(commonest.second, tally.exhausted))
        return fmt::format("{}; {} could not be judged, since processors may differ on them", lack, tally.unjudged);
    if (tally.astray > std::max(commonest.second, tally.exhausted)) {
        return fmt::format(
            "{}; in {} the automatic inputs chose where it jumps or what code it patches. Write `inputs`", lack,
            tally.astray);
    }
    if (tally.exhausted > commonest.second) {
        return fmt::format("{}; {} ran past {} instructions. Give smaller counts, or raise `budget`", lack,
                           tally.exhausted, report.entry->budget);
    }
    return fmt::format("{}; {} ended in {}. {}", lack, commonest.second, report.text_of(commonest.first),
                       advice_on(subject, report, commonest.first));
}

// The original would go on in its handler, and the port stops.
std::optional<std::string> fault_under_handler(const RoutineReport& report) {
    for (const auto& [ending, count] : report.tally.endings) {
        if (ending.handler == 0) continue;
        return fmt::format(
            "{} of the cases ended in {}. Windows would run that handler, and podlift does so only for a "
            "divide error. Write `inputs` that avoid the fault if real callers do",
            count, report.text_of(ending));
    }
    return std::nullopt;
}

// It names the branches that only ever went one way, since they are what the inputs have to turn.
std::optional<std::string> lack_of_coverage(const Subject& subject, const ListedRoutine& routine,
                                            const RoutineReport& report) {
    if (report.own.percent() >= report.entry->coverage) return std::nullopt;
    const std::string lack = fmt::format("the cases reached {} of {} instructions, and {}% are required",
                                         report.own.covered, report.own.instructions, report.entry->coverage);
    if (report.own.covered == 0)
        return fmt::format("{}; {} never calls it with these inputs", lack, routine.start_name);

    std::vector<std::string> branches;
    const auto is_missed = [&](Address address) { return std::ranges::binary_search(report.missed, address); };
    for (const Address address : subject.program().own_instructions(*routine.address)) {
        const lifter::Site& site = subject.program().sites.at(address);
        if (!is_missed(address) && std::ranges::any_of(site.successors(), is_missed) && branches.size() < 3)
            branches.push_back(instruction_text(subject, address));
    }
    return fmt::format("{}. Write inputs that get past {}", lack, fmt::join(branches, ", "));
}

std::optional<std::string> unmet(const Expectation& expectation, u64 count, u64 cases) {
    constexpr const char* kinds[] = {"changed", "reached", "nonzero", "faulted"};
    const double percent = cases == 0 ? 0 : 100.0 * static_cast<double>(count) / static_cast<double>(cases);
    std::string wanted;
    if (expectation.at_least && percent < *expectation.at_least)
        wanted = fmt::format("at least {}%", *expectation.at_least);
    if (expectation.at_most && percent > *expectation.at_most)
        wanted = fmt::format("at most {}%", *expectation.at_most);
    if (!expectation.at_least && !expectation.at_most && count == 0) wanted = "some";
    if (wanted.empty()) return std::nullopt;
    return fmt::format(
        "`{} = {}` held in {:.1f}% of the cases, and line {} expects it in {}. Check the set-up and the inputs",
        kinds[static_cast<int>(expectation.kind)], expectation.name.empty() ? "any memory" : expectation.name, percent,
        expectation.line, wanted);
}

std::string undefined_cause(const Subject& subject, Address address) {
    const lifter::Site* const site = subject.program().find(address);
    const bool is_value = site != nullptr && site->instruction && has_undefined_result(*site->instruction, 31);
    return fmt::format(
        "the result depends on {}, which {}, so processors may differ. If that does no harm, add "
        "`accept_undefined = [{:#x}]` under [code]",
        instruction_text(subject, address), is_value ? "gives an undefined value" : "reads an undefined flag", address);
}

} // namespace

std::string Fallback::text() const {
    switch (kind) {
    case Kind::amended: return fmt::format("the entry's inputs, amended: {}", fmt::join(changes, "; "));
    case Kind::automatic: return "automatic inputs in the place of the entry's";
    default: return "automatic inputs in the place of the entry's set-up and inputs";
    }
}

bool RoutineReport::is_listed(const Ending& ending) const {
    return Outcome{ending.reason}.kind() == OutcomeKind::fault && ending.handler == 0 &&
           entry->faults.contains(ending.address);
}

std::string RoutineReport::text_of(const Ending& ending) const {
    if (imports.contains(ending)) {
        const std::string name = lifter::toml_key(imports.at(ending));
        return ending.address == ending.import ? "the import " + name
                                               : fmt::format("the imported variable {} at {:#x}", name, ending.address);
    }
    const std::string fault = ending.address == 0 ? "a jump to where there is no code"
                                                  : fmt::format("{} at {}", podlift::name_of(ending.reason),
                                                                lifter::code_address_text(ending.address));
    return ending.handler == 0 ? fault : fmt::format("{}, under the exception handler at {:#x}", fault, ending.handler);
}

std::string instruction_text(const Subject& subject, Address address) {
    const lifter::Site* const site = subject.program().find(address);
    if (site == nullptr || !site->instruction) return fmt::format("the instruction at {:#x}", address);
    return fmt::format("`{}` at {:#x}", site->instruction->text(), address);
}

RoutineReport judge(const Subject& subject, const ListedRoutine& routine, Tally tally, Evidence evidence) {
    RoutineReport report = measure(subject, routine, std::move(tally));
    if (!has_expected_bytes(*report.entry, subject.image()))
        report.warnings.emplace_back("its bytes do not have the entry's sha256");
    if (const auto& failure = report.tally.failure) {
        report.verdict = failure->problem.empty() ? Verdict::mismatch : Verdict::error;
        if (report.verdict == Verdict::error) report.reasons = {failure->problem};
        return report;
    }
    const auto note = [&](const std::optional<std::string>& lack, Shortfall shortfall) {
        if (!lack) return;
        report.reasons.push_back(*lack);
        report.shortfall = std::max(report.shortfall, shortfall);
    };
    for (const Address address : report.tally.undefined_causes) {
        if (!subject.manifest().accepted_undefined.contains(address))
            report.reasons.push_back(undefined_cause(subject, address));
    }
    note(fault_under_handler(report), Shortfall::none);
    const bool has_lasting_cause = !report.reasons.empty();
    note(lack_of_results(subject, report), Shortfall::evidence);
    if (evidence == Evidence::campaign && report.tally.cases > 0) {
        note(lack_of_coverage(subject, routine, report), Shortfall::evidence);
        for (std::size_t i = 0; i < report.entry->expect.size(); ++i) {
            const u64 held = report.tally.expectations.at(i), cases = report.tally.cases;
            note(unmet(report.entry->expect[i], held, cases), held == 0 ? Shortfall::evidence : Shortfall::share);
        }
    }
    // Other inputs could miss that dependence or that fault, but it would be there all the same.
    if (has_lasting_cause) report.shortfall = Shortfall::none;
    report.verdict = report.reasons.empty() ? Verdict::match : Verdict::inconclusive;
    return report;
}

void update_after_lesson(const Subject& subject, const ListedRoutine& routine, RoutineReport& report) {
    report.callees = measure(subject, routine, report.tally).callees;
    const std::vector<lifter::Assumption> earlier = std::exchange(report.assumes, {});
    const auto others = std::span(earlier).subspan(report.common_assumes);
    add_assumptions(subject, routine, report);
    report.assumes.insert(report.assumes.end(), others.begin(), others.end());
}

RoutineReport report_obstacle(const Subject& subject, const ListedRoutine& routine, const Obstacle& obstacle) {
    RoutineReport report = measure(subject, routine, {});
    report.verdict = obstacle.kind == Obstacle::Kind::skipped ? Verdict::skipped : Verdict::error;
    report.reasons = {obstacle.reason};
    return report;
}

} // namespace podlift::harness
