#include <fmt/format.h>

#include "cli/common.hpp"
#include "harness/report/html.hpp"
#include "harness/report/json.hpp"
#include "harness/tools/cycles/count.hpp"

namespace podlift::cli {
namespace {

using harness::Json;

namespace html = harness::html;

html::Section section_of(const harness::Subject& subject, const harness::Routine& routine,
                         const harness::cycles::Count& count) {
    html::Section section = html::section_for(subject, routine);
    section.cells = {std::to_string(count.cycles)};
    section.remarks = {{count.listing.substr(0, count.listing.find("\naddress"))}};
    section.columns = {{"pipe"}, {"count", true}, {"cycles", true}};
    for (const auto& [address, cost] : count.instructions) {
        html::Line* const line = section.line_at(address);
        if (line == nullptr) continue;
        line->cells = {cost.pipe, std::to_string(cost.count), std::to_string(cost.cycles)};
        if (!cost.reasons.empty()) line->notes = {{cost.reasons}};
    }
    return section;
}

Status cycles(const Arguments& arguments) {
    harness::cycles::CountOptions options{harness::cycles::parse_processor(arguments.text("cpu").value_or("p54c")),
                                          case_options_of(arguments),
                                          arguments.number("cases", 1, u64{1} << 32).value_or(1)};
    const auto subject = subject_of(arguments, options.source);
    harness::BuiltPort traced;
    if (arguments.choice("engine", {"unicorn", "lifted"}) == "lifted" || arguments.has("port")) {
        traced = harness::TestedPort(*subject, port_choice_of(arguments)).build(harness::PortBuild::traced);
        options.traced = &traced;
    }

    Json routines;
    html::Page page = html::page_for(*subject, "cycles");
    page.columns = {{"cycles", true}};
    const Status status = for_each_routine(*subject, [&](const harness::Routine& routine) {
        const harness::cycles::Count count = harness::cycles::count(*subject, routine, options);
        print(fmt::format("{}{}: {}", routines.empty() ? "" : "\n", routine.name(), count.listing));
        if (count.unfinished > 0)
            warn(fmt::format("{}: {} of {} cases did not return, and are counted as far as they went", routine.name(),
                             count.unfinished, options.cases));
        Json report{{"name", routine.name()}, {"unfinished", count.unfinished}};
        report.update(Json::parse(count.json));
        routines.push_back(report);
        page.sections.push_back(section_of(*subject, routine, count));
        return count.unfinished == options.cases ? Status::undecided : Status::success;
    });
    if (const auto path = arguments.text("json")) harness::write_report(*path, routines);
    if (const auto path = arguments.text("html")) write_page(*path, page);
    return status;
}

} // namespace

CommandSpec cycles_command() {
    return {"cycles",
            "Count the cycles that a routine takes on a Pentium",
            {"BINARY"},
            subject_options() +
                std::vector<Option>{{"cpu", "NAME", "p54c, the Pentium (default), or p55c, the Pentium MMX"},
                                    case_option,
                                    html_option,
                                    {"cases", "N", "the spread over the routine's first N cases (default 1)"},
                                    {"engine", "NAME", "where the trace comes from: unicorn (default) or lifted"},
                                    seed_option,
                                    control_word_option,
                                    port_option,
                                    jobs_option},
            "podlift cycles WINPOD.EXE -r span_textured_60 --cpu p55c --cases 100",
            cycles};
}

} // namespace podlift::cli
