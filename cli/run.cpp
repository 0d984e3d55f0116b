#include "harness/tools/run/run.hpp"
#include "cli/common.hpp"

namespace podlift::cli {
namespace {

using harness::EngineKind;

Status run(const Arguments& arguments) {
    const EngineKind engine = engine_of(arguments);
    const u64 index = arguments.number("index").value_or(0);
    const harness::CaseOptions cases = case_options_of(arguments);
    const auto subject = subject_of(arguments, cases);
    harness::BuiltPort port;
    if (engine == EngineKind::lifted)
        port = harness::TestedPort(*subject, port_choice_of(arguments)).build(harness::PortBuild::optimised);

    harness::Json routines;
    const Status status = for_each_routine(*subject, [&](const harness::ListedRoutine& routine) {
        const harness::RunReport report = run_case(*subject, routine, cases, index, engine, port);
        print(run_text(subject->image(), routine.name(), report));
        routines.push_back(json_of(subject->image(), routine.name(), report));
        return Status::success;
    });
    if (const auto path = arguments.text("json")) harness::write_report(*path, routines);
    return status;
}

} // namespace

CommandSpec run_case_command() {
    return {"run",
            "Run one case on one engine, and print the result",
            {"BINARY"},
            with_subject_options(
                {snapshot_option,
                 {"engine", "NAME", "lifted (default), unicorn or native"},
                 case_option,
                 {"index", "N", "without --case, which of the routine's cases (default 0)", Range{0, u64{1} << 62}},
                 seed_option,
                 control_word_option,
                 port_option,
                 jobs_option}),
            "podlift run zlib1.dll -m zlib1.toml -r crc32 --engine unicorn",
            run};
}

} // namespace podlift::cli
