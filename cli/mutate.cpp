#include <fmt/format.h>

#include <algorithm>

#include "cli/common.hpp"
#include "harness/tools/mutate/report.hpp"
#include "support/interrupt.hpp"

namespace podlift::cli {
namespace {

using harness::Verdict;

// Survivors are a finding about the cases, not a failure.
Status status_of(const harness::MutationReport& report) {
    const auto has = [&](Verdict verdict) {
        return std::ranges::count(report.routines, verdict, &harness::RoutineMutants::verdict) > 0;
    };
    if (has(Verdict::mismatch)) return Status::mismatch;
    if (is_interrupted()) return Status::interrupted;
    return has(Verdict::error) || !has(Verdict::match) ? Status::undecided : Status::success;
}

Status mutate(const Arguments& arguments) {
    const harness::FuzzOptions options{.cases = arguments.number("cases", 1, u64{1} << 48),
                                       .source = case_options_of(arguments),
                                       .oracle = oracle_of(arguments),
                                       .port = port_choice_of(arguments),
                                       .out = arguments.text("out").value_or("podlift-out"),
                                       .is_interrupted = is_interrupted};
    const auto subject = subject_of(arguments, options.source);
    soften_interrupts(OnInterrupt::report);
    harness::MutationReport report = harness::mutate(*subject, options);
    for (harness::RoutineMutants& routine : report.routines) {
        const bool was_not_built =
            routine.verdict == Verdict::error && routine.reason.find("interrupted") != std::string::npos;
        if (is_interrupted() && was_not_built) routine = {routine.entry, Verdict::skipped, "interrupted"};
    }

    if (!report.lessons.empty()) {
        print(fmt::format("The port was lifted again with this, which is now in {}:\n{}\n",
                          learned_path(subject->manifest()).string(), to_manifest_text(report.lessons)));
    }
    print(mutation_text(report));
    if (const auto path = arguments.text("json")) {
        harness::Json routines;
        for (const harness::RoutineMutants& routine : report.routines) routines.push_back(json_of(routine));
        harness::write_report(*path, routines);
    }
    if (const auto path = arguments.text("html")) write_page(*path, mutation_page(*subject, report));
    return status_of(report);
}

} // namespace

CommandSpec mutate_command() {
    return {
        "mutate",
        "Plant faults in the port, and list those that the cases miss",
        {"BINARY"},
        subject_options() +
            std::vector<Option>{{"cases", "N", "cases for each routine (default: the manifest's)"},
                                seed_option,
                                control_word_option,
                                oracle_option,
                                port_option,
                                jobs_option,
                                html_option,
                                {"out", "DIR", "where a case goes that fails without a fault (default: podlift-out)",
                                 FileUse::output_folder}},
        "podlift mutate WINPOD.EXE -r span_cloud",
        mutate};
}

} // namespace podlift::cli
