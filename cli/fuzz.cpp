#include <fmt/format.h>

#include <algorithm>

#include "cli/common.hpp"
#include "cli/file_checks.hpp"
#include "cli/shards.hpp"
#include "harness/report/json.hpp"
#include "harness/tools/fuzz/html_report.hpp"
#include "harness/tools/fuzz/json_report.hpp"
#include "harness/tools/fuzz/junit_report.hpp"
#include "harness/tools/fuzz/text_report.hpp"
#include "support/interrupt.hpp"

// `bisect` is `fuzz` with one saved case, and `merge` is `fuzz` with what its shards have found.
namespace podlift::cli {
namespace {

using harness::Verdict;

constexpr Option junit_option{"junit", "FILE", "write the verdicts as JUnit XML too", FileUse::output};

harness::TextStyle style_of(const Arguments& arguments) {
    Command command{program_name(), "bisect", arguments.required("BINARY")};
    for (const std::string option : {"manifest", "port", "oracle"}) {
        if (const auto value = arguments.text(option)) command.insert(command.end(), {"--" + option, *value});
    }
    for (const std::string option : {"address", "symbol"}) {
        for (const std::string& value : arguments.all(option)) command.insert(command.end(), {"--" + option, value});
    }
    for (const std::string& file : arguments.all("hand")) command.insert(command.end(), {"--hand", file});
    if (arguments.has("no-hand")) command.emplace_back("--no-hand");
    return {wants_colour(), command, arguments.text("port").value_or("")};
}

Status status_of(const harness::FuzzReport& report, const Arguments& arguments, const MergedShards* shards) {
    const auto has = [&](Verdict verdict) {
        return std::ranges::count(report.routines, verdict, &harness::RoutineReport::verdict) > 0;
    };
    if (has(Verdict::mismatch)) return Status::mismatch;
    if (is_interrupted() || (shards != nullptr && !shards->interrupted.empty())) return Status::interrupted;
    const bool has_run = has(Verdict::match) || arguments.has("dry-run");
    return has(Verdict::inconclusive) || has(Verdict::error) || !has_run ? Status::undecided : Status::success;
}

harness::FurtherCases further_cases_of(const Arguments& arguments) {
    using enum harness::FurtherCases;
    if (arguments.has("search") && arguments.has("no-search")) throw Error("--search cannot be used with --no-search");
    if (arguments.has("no-search")) return never;
    return arguments.has("search") ? always : as_listed;
}

Status fuzz(const Arguments& arguments, const MergedShards* shards = nullptr) {
    harness::FuzzOptions options{.cases = arguments.number("cases", 1, u64{1} << 48),
                                 .shard = shard_of(arguments, "shard"),
                                 .source = case_options_of(arguments),
                                 .saved_case_file = arguments.text("case").value_or(""),
                                 .oracle = oracle_of(arguments),
                                 .port = port_choice_with_hand_ports(arguments),
                                 .out = arguments.text("out").value_or("podlift-out"),
                                 .is_interrupted = is_interrupted,
                                 .shrinks = !arguments.has("no-shrink"),
                                 .further = further_cases_of(arguments)};
    if (const auto seconds = arguments.number("time", 1, 1U << 30)) options.time = std::chrono::seconds(*seconds);
    const auto subject = subject_of(arguments, options.source);
    if (shards != nullptr) {
        if (shards->subject != fingerprint_of(*subject))
            throw Error("the shards ran on another binary or manifest than {} and {}", subject->image().path.string(),
                        subject->manifest().path.string());
        protect_hand_ports(arguments, subject->manifest());
        check_sources(*shards, subject->manifest());
        if (!shards->learned.empty() && !options.port.folder)
            save_learned(subject->manifest(), subject->image(), shards->learned);
        subject->learn(shards->learned);
        options.recorded = shards->tallies;
    }
    const std::string sources = arguments.has("shard") ? sources_hash(arguments, subject->manifest()) : "";
    soften_interrupts(OnInterrupt::report);
    harness::FuzzReport report =
        arguments.has("dry-run") ? try_lua(*subject, options) : harness::fuzz(*subject, options);
    if (shards != nullptr) note_interrupted_shards(*shards, report);

    if (!report.lessons.empty()) {
        print(fmt::format(
            "The oracle jumped to or patched code in ways that the port had not foreseen, so it was lifted again.\n"
            "This is now in {}, which `lift` reads too:\n{}\n",
            learned_path(subject->manifest()).string(), to_manifest_text(report.lessons)));
    }
    print(fuzz_text(report, style_of(arguments)));
    if (const auto path = arguments.text("json")) {
        harness::Json routines;
        for (const harness::RoutineReport& routine : report.routines)
            routines.push_back(json_of(routine, report.oracle));
        harness::write_report(*path, routines,
                              arguments.has("shard")
                                  ? harness::Json{{"shard", shard_record(arguments, *subject, sources, report)}}
                                  : harness::Json::object());
    }
    if (const auto path = arguments.text("html"))
        write_page(*path, harness::html::fuzz_page(*subject, report, arguments.has("case") ? "bisect" : "fuzz"));
    if (const auto path = arguments.text("junit"))
        write_junit(*path, subject->image().path.filename(), report, style_of(arguments));
    return status_of(report, arguments, shards);
}

} // namespace

CommandSpec fuzz_command() {
    return {"fuzz",
            "Compare the port with an oracle on many cases, and bisect a mismatch",
            {"BINARY"},
            subject_options() +
                std::vector<Option>{
                    {"cases", "N", "cases for each routine (default: the manifest's)"},
                    {"time", "SECONDS", "run cases for this long, shared evenly among the routines"},
                    seed_option,
                    control_word_option,
                    oracle_option,
                    port_option,
                    hand_option,
                    no_hand_option,
                    jobs_option,
                    html_option,
                    {"search", nullptr, "add searched cases even for a hand port, or an entry with `search = false`"},
                    {"no-search", nullptr, "run only the entries' own cases, without searched and direct ones"},
                    {"no-shrink", nullptr, "save a failing case as it was made"},
                    out_option,
                    junit_option,
                    {"shard", "I/N", "run only the I-th of every N cases; `podlift merge` joins the --json reports"},
                    {"dry-run", nullptr, "only try each entry's Lua, even if the binary lacks the routine"}},
            "podlift fuzz WINPOD.EXE -r clip_polygon --cases 100000 --oracle native",
            [](const Arguments& arguments) { return fuzz(arguments); }};
}

CommandSpec bisect_command() {
    return {"bisect",
            "Find the first instruction at which a saved case differs",
            {"BINARY"},
            subject_options() + std::vector<Option>{case_option, oracle_option, port_option, hand_option,
                                                    no_hand_option, jobs_option, html_option},
            "podlift bisect WINPOD.EXE --port port --case podlift-out/clip_polygon-seed1-case7.json",
            [](const Arguments& arguments) { return arguments.required("case"), fuzz(arguments); }};
}

CommandSpec merge_command() {
    return {"merge",
            "Join the reports of `fuzz --shard` into that of a single run",
            {"BINARY", "REPORT..."},
            {{"manifest,m", "FILE", "the manifest that the shards had", FileUse::manifest},
             json_option,
             port_option,
             jobs_option,
             html_option,
             junit_option,
             out_option},
            "podlift merge WINPOD.EXE shard-*.json --junit verdicts.xml",
            [](const Arguments& arguments) {
                const MergedShards shards = merge_shards(arguments);
                return fuzz(shards.arguments, &shards);
            }};
}

} // namespace podlift::cli
