#include <fmt/format.h>

#include "cli/common.hpp"
#include "harness/report/json.hpp"
#include "lifter/manifest/toml_text.hpp"

namespace podlift::cli {
namespace {

using harness::EngineKind;

std::string run_text(const std::string& name, const harness::RunReport& run) {
    constexpr std::size_t shown_changes = 12, shown_bytes = 16;
    std::string text = fmt::format("{}: {}\n", name, harness::outcome_text(run.outcome, run.eip));
    if (run.outcome.kind() == OutcomeKind::budget || run.outcome.kind() == OutcomeKind::crash) return text;
    for (unsigned i = 0; i < 8; ++i)
        text += fmt::format("  {} {:#010x}{}", general_registers[i].name, run.registers[i], i % 4 == 3 ? "\n" : "");
    if (run.outcome.returned()) {
        text += fmt::format("  eflags {:#x}  x87 control {:#x}  status {:#x}\n", run.eflags, run.x87_control,
                            run.x87_status);
        for (std::size_t i = 0; i < run.x87_stack.size(); ++i) text += fmt::format("  st{} {}\n", i, run.x87_stack[i]);
    }
    if (!run.stub_calls.empty()) text += fmt::format("  {} calls of stubs\n", run.stub_calls.size());
    for (std::size_t i = 0; i < std::min(run.changes.size(), shown_changes); ++i) {
        const std::span<const u8> bytes = run.changes[i].bytes;
        text += fmt::format("  [{:#x}] {}{}\n", run.changes[i].address,
                            harness::bytes_text(bytes.first(std::min(bytes.size(), shown_bytes))),
                            bytes.size() > shown_bytes ? fmt::format(" ... ({} bytes)", bytes.size()) : "");
    }
    if (run.changes.size() > shown_changes)
        text += fmt::format("  and {} more changed ranges, which --json lists\n", run.changes.size() - shown_changes);
    return text;
}

Status run(const Arguments& arguments) {
    const auto engine = static_cast<EngineKind>(arguments.choice("engine", {"lifted", "unicorn", "native"}));
    const u64 index = arguments.number("index", 0, u64{1} << 62).value_or(0);
    const harness::CaseOptions cases = case_options_of(arguments);
    const auto subject = subject_of(arguments, cases);
    harness::BuiltPort port;
    if (engine == EngineKind::lifted)
        port = harness::TestedPort(*subject, port_choice_of(arguments)).build(harness::PortBuild::optimised);

    harness::Json routines;
    const Status status = for_each_routine(*subject, [&](const harness::Routine& routine) {
        const harness::RunReport report = run_case(*subject, routine, cases, index, engine, port);
        print(run_text(routine.name(), report));
        routines.push_back(json_of(routine.name(), report));
        if (const auto* import = harness::import_that_stopped(subject->image(), report.outcome, report.eip)) {
            print(fmt::format("  it stopped {} {}\n",
                              report.eip == import->address ? "in the import" : "at the imported variable",
                              lifter::toml_key(import->name)));
            routines.back()["import"] = import->name;
        }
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
            subject_options() +
                std::vector<Option>{{"engine", "NAME", "lifted (default), unicorn or native"},
                                    case_option,
                                    {"index", "N", "without --case, which of the routine's cases (default 0)"},
                                    seed_option,
                                    control_word_option,
                                    port_option,
                                    jobs_option},
            "podlift run zlib1.dll -m zlib1.toml -r crc32 --engine unicorn",
            run};
}

} // namespace podlift::cli
