#include "harness/tools/bench/bench.hpp"

#include <fmt/format.h>

#include "cli/common.hpp"
#include "harness/engines/native/native_engine.hpp"
#include "harness/report/document.hpp"
#include "harness/report/json.hpp"
#include "lifter/analysis/x87_model.hpp"

namespace podlift::cli {
namespace {

using harness::Json;
using Time = std::optional<double>;

std::string time_text(Time time) { return time ? fmt::format("{:.0f}", *time) : "-"; }
std::string ratio_text(Time a, Time b) { return a && b ? fmt::format("{:.2f}", *a / *b) : "-"; }
Json time_json(Time time) { return time ? Json(*time) : Json(); }

Status bench(const Arguments& arguments) {
    const harness::CaseOptions cases = case_options_of(arguments);
    const u64 count = arguments.number("cases").value_or(128);
    const auto subject = subject_of(arguments);
    const auto build = arguments.has("unchecked") ? harness::PortBuild::unchecked : harness::PortBuild::optimised;
    harness::PortChoice choice = port_choice_with_hand_ports(arguments);
    choice.further_control_word = cases.generator.control_word;
    const harness::BuiltPort port = harness::TestedPort(*subject, choice).build(build);
    if (const auto& obstacle = harness::native_engine_obstacle()) warn(*obstacle);

    Json routines;
    std::string notes;
    std::vector<harness::Row> rows{
        {"routine", "cases", "lifted ns", "native ns", "unicorn ns", "lifted / native", "unicorn / lifted"}};
    const Status status = for_each_routine(*subject, [&](const harness::ListedRoutine& routine) {
        show_progress("timing " + routine.name(), rows.size(), subject->routines().size());
        const harness::Timing timing = harness::bench(*subject, routine, cases, count, port);
        if (timing.disagreement) {
            warn(fmt::format("{} is not timed: the port is wrong in case {}, which `podlift fuzz` will show",
                             routine.name(), *timing.disagreement));
            return Status::mismatch;
        }
        if (timing.cases == 0) throw Error("no case returned, so there is nothing to time");
        rows.push_back({routine.name(), std::to_string(timing.cases), time_text(timing.lifted_ns),
                        time_text(timing.native_ns), time_text(timing.unicorn_ns),
                        ratio_text(timing.lifted_ns, timing.native_ns),
                        ratio_text(timing.unicorn_ns, timing.lifted_ns)});
        std::vector<std::string> remarks = lifter::slow_x87_remarks(subject->program(), routine.start);
        routines.push_back({{"name", routine.name()},
                            {"cases", timing.cases},
                            {"lifted_ns", time_json(timing.lifted_ns)},
                            {"native_ns", time_json(timing.native_ns)},
                            {"unicorn_ns", time_json(timing.unicorn_ns)},
                            {"slow_x87", remarks}});
        const std::optional<u16> word = cases.generator.control_word;
        const bool is_unlisted = word && std::ranges::count(routine.entry->control_words, *word) == 0;
        if (is_unlisted && !choice.folder && choice.x87 == harness::X87Choice::portable)
            remarks.push_back(fmt::format("a port gets this speed once its `control_words` list {:#x}", *word));
        for (const std::string& remark : remarks) notes += fmt::format("{}: {}\n", routine.name(), remark);
        return Status::success;
    });
    print(harness::table(rows, "lrrrrrr") + notes);
    if (const auto path = arguments.text("json")) harness::write_report(*path, routines);
    return status;
}

} // namespace

CommandSpec bench_command() {
    return {"bench",
            "Time the port, the host CPU and Unicorn on the same cases",
            {"BINARY"},
            with_subject_options({snapshot_option,
                                  control_word_option,
                                  {"unchecked", nullptr, "build the port without checks on memory"},
                                  {"cases", "N", "cases for each routine (default 128)", Range{1, 1'000'000}},
                                  host_x87_option,
                                  seed_option,
                                  port_option,
                                  hand_option,
                                  no_hand_option,
                                  jobs_option}),
            "podlift bench kernels.exe -m kernels.toml --cw 0x27f",
            bench};
}

} // namespace podlift::cli
