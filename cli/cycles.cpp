#include <fmt/format.h>

#include "cli/common.hpp"
#include "harness/report/json.hpp"
#include "harness/tools/cycles/count.hpp"
#include "harness/tools/cycles/report.hpp"

namespace podlift::cli {
namespace {

using harness::Json;

Status cycles(const Arguments& arguments) {
    harness::cycles::CountOptions options{harness::cycles::parse_processor(arguments.text("cpu").value_or("p54c")),
                                          case_options_of(arguments), arguments.number("cases").value_or(1)};
    const auto subject = subject_of(arguments, options.source);
    harness::BuiltPort traced;
    if (arguments.choice("engine", {"unicorn", "lifted"}) == "lifted" || arguments.has("port")) {
        traced = harness::TestedPort(*subject, port_choice_of(arguments)).build(harness::PortBuild::traced);
        options.traced = &traced;
    }

    Json routines;
    harness::Report report = harness::cycles::cycles_report();
    const Status status = for_each_routine(*subject, [&](const harness::ListedRoutine& routine) {
        const harness::cycles::Count count = harness::cycles::count(*subject, routine, options);
        print(fmt::format("{}{}: {}", routines.empty() ? "" : "\n", routine.name(), listing(count.profile)));
        if (count.unfinished > 0)
            warn(fmt::format("{}: {} of {} cases did not return, and are counted as far as they went", routine.name(),
                             count.unfinished, options.cases));
        Json json{{"name", routine.name()}, {"unfinished", count.unfinished}};
        json.update(Json(to_json(count.profile)));
        routines.push_back(json);
        report.sections.push_back(cycles_section(routine, count.profile));
        return count.unfinished == options.cases ? Status::undecided : Status::success;
    });
    if (const auto path = arguments.text("json")) harness::write_report(*path, routines);
    if (const auto path = arguments.text("html")) write_page(*path, *subject, report);
    return status;
}

} // namespace

CommandSpec cycles_command() {
    return {"cycles",
            "Count the cycles that a routine takes on a Pentium",
            {"BINARY"},
            with_subject_options(
                {snapshot_option,
                 {"cpu", "NAME", "p54c, the Pentium (default), or p55c, the Pentium MMX"},
                 case_option,
                 html_option,
                 {"cases", "N", "the spread over the routine's first N cases (default 1)", Range{1, u64{1} << 32}},
                 {"engine", "NAME", "where the trace comes from: unicorn (default) or lifted"},
                 seed_option,
                 control_word_option,
                 port_option,
                 jobs_option}),
            "podlift cycles WINPOD.EXE -r span_textured_60 --cpu p55c --cases 100",
            cycles};
}

} // namespace podlift::cli
