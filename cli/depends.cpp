#include "harness/tools/depends/depends.hpp"
#include "cli/common.hpp"

namespace podlift::cli {
namespace {

constexpr u64 default_cases = 200;

Status depends(const Arguments& arguments) {
    const auto cases = arguments.number("cases");
    harness::DependsOptions options{.generator = case_options_of(arguments).generator, .jobs = jobs_of(arguments)};
    for (const u64 word : arguments.numbers("against")) options.control_words.push_back(word);
    const auto subject = subject_of(arguments);

    harness::Json routines;
    harness::Report report = harness::dependencies_report();
    const Status status = for_each_routine(*subject, [&](const harness::ListedRoutine& routine) {
        options.cases = cases.value_or(std::min(routine.entry->cases, default_cases));
        const harness::Dependencies found = find_dependencies(*subject, routine, options);
        report.sections.push_back(dependencies_section(*subject, routine, found));
        print(report.sections.back().remarks);
        routines.push_back(json_of(routine, found));
        return is_inconclusive(found) ? Status::undecided : Status::success;
    });
    if (const auto path = arguments.text("json")) harness::write_report(*path, routines);
    if (const auto path = arguments.text("html")) write_page(*path, *subject, report);
    return status;
}

} // namespace

CommandSpec depends_command() {
    return {
        "depends",
        "Find the results that depend on the x87 control word or on junk",
        {"BINARY"},
        with_subject_options(
            {snapshot_option,
             {"cases", "N", "cases for each routine (default: the manifest's, up to 200)", Range{1, u64{1} << 48}},
             seed_option,
             {"cw", "WORD", "the control word to start from (default: the entry's first)", control_word_option.kind},
             {"against", "WORD",
              "a control word to try; may be repeated (default: the other precisions, and rounding toward zero)",
              control_word_option.kind},
             jobs_option,
             html_option}),
        "podlift depends WINPOD.EXE -r clip_polygon --against 0x37f",
        depends};
}

} // namespace podlift::cli
