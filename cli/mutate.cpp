#include "harness/tools/mutate/mutate.hpp"
#include "cli/common.hpp"
#include "cli/early_results.hpp"
#include "support/interrupt.hpp"

namespace podlift::cli {
namespace {

using harness::Verdict;

Status mutate(const Arguments& arguments) {
    const harness::FuzzOptions options{.cases = arguments.number("cases"),
                                       .source = case_options_of(arguments),
                                       .oracle = oracle_of(arguments),
                                       .port = port_choice_of(arguments),
                                       .out = arguments.text("out").value_or("podlift-out"),
                                       .is_interrupted = is_interrupted};
    const auto subject = subject_of(arguments, options.source);
    soften_interrupts(OnInterrupt::report);
    EarlyResults early(*subject);
    harness::MutationReport report = harness::mutate(*subject, options, [&](const harness::RoutineMutants& routine) {
        const auto killed = std::ranges::count_if(
            routine.mutants, [](const harness::Mutant& each) { return each.killed_by.has_value(); });
        early.tell(routine.entry->name, routine.verdict == Verdict::match
                                            ? fmt::format("{} of {} faults killed", killed, routine.mutants.size())
                                            : name_of(routine.verdict));
    });
    early.finish();
    harness::Json routines;
    std::set<Verdict> verdicts; // Survivors are a finding about the cases, not a failure.
    for (harness::RoutineMutants& routine : report.routines) {
        const bool was_not_built =
            routine.verdict == Verdict::error && routine.reason.find("interrupted") != std::string::npos;
        if (is_interrupted() && was_not_built) routine = {routine.entry, Verdict::skipped, "interrupted"};
        routines.push_back(json_of(routine));
        verdicts.insert(routine.verdict);
    }
    const harness::Report whole = report_of(*subject, report);
    print(whole.text);
    if (const auto path = arguments.text("json")) harness::write_report(*path, routines);
    if (const auto path = arguments.text("html")) write_page(*path, *subject, whole);
    return status_of(verdicts, is_interrupted());
}

} // namespace

CommandSpec mutate_command() {
    return {"mutate",
            "Plant faults in the port, and list those that the cases miss",
            {"BINARY"},
            with_subject_options({snapshot_option,
                                  cases_option,
                                  seed_option,
                                  control_word_option,
                                  oracle_option,
                                  port_option,
                                  jobs_option,
                                  html_option,
                                  {"out", "DIR", "where a case goes that fails without a fault (default: podlift-out)",
                                   FileUse::output_folder}}),
            "podlift mutate WINPOD.EXE -r span_cloud",
            mutate};
}

} // namespace podlift::cli
