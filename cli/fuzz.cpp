#include <algorithm>

#include "cli/common.hpp"
#include "cli/early_results.hpp"
#include "cli/file_checks.hpp"
#include "harness/report/json.hpp"
#include "harness/tools/fuzz/report.hpp"
#include "harness/tools/fuzz/shards.hpp"
#include "support/interrupt.hpp"

// `bisect` is `fuzz` with one saved case, and `merge` is `fuzz` with what its shards have found.
namespace podlift::cli {
namespace {

using harness::Verdict;

constexpr Option quick_option{"quick", nullptr, "test an unoptimised build, which compiles much sooner"};
constexpr Option junit_option{"junit", "FILE", "write the verdicts as JUnit XML too", FileUse::output};

harness::Invocation invocation_of(const Arguments& arguments) {
    Command command{program_name(), "bisect", arguments.required("BINARY")};
    std::ranges::copy(arguments.words_for(
                          {"manifest", "port", "oracle", "address", "symbol", "hand", "no-hand", "quick", "host-x87"}),
                      std::back_inserter(command));
    return {arguments.has("case") ? "bisect" : "fuzz", command, arguments.text("port").value_or("")};
}

harness::FurtherCases further_cases_of(const Arguments& arguments) {
    using enum harness::FurtherCases;
    if (arguments.has("search") && arguments.has("no-search")) throw Error("--search cannot be used with --no-search");
    if (arguments.has("no-search")) return never;
    return arguments.has("search") ? always : as_listed;
}

// Several fixtures of one routine would be a choice, so they are refused.
std::map<std::string, std::shared_ptr<const harness::Fixture>> recordings_of(const Arguments& arguments,
                                                                             const harness::Subject& subject) {
    const auto typed = arguments.text("recorded");
    const std::optional<std::filesystem::path> folder = typed ? *typed : subject.manifest().recorded;
    if (!folder) return {};
    std::map<std::string, std::shared_ptr<const harness::Fixture>> recordings;
    for (const std::filesystem::path& file : harness::fixture_files_in(*folder)) {
        auto fixture = std::make_shared<const harness::Fixture>(harness::read_fixture(file));
        if (fixture->binary && !lifter::hash_matches(*fixture->binary, subject.image().sha256))
            throw Error("{}: it was recorded from another binary, whose SHA-256 is {}", file.string(),
                        *fixture->binary);
        if (subject.manifest().find(fixture->routine) == nullptr && is_regular_file(subject.manifest().path))
            warn(fmt::format("{}: its routine, '{}', is not in {}", file.string(), fixture->routine,
                             subject.manifest().path.string()));
        if (recordings.contains(fixture->routine))
            throw Error("{} and {} are both of '{}'", recordings.at(fixture->routine)->path.string(), file.string(),
                        fixture->routine);
        if (!fixture->cases.empty()) recordings[fixture->routine] = fixture;
    }
    return recordings;
}

harness::ShardRun shard_run_of(const Arguments& arguments, const std::string& sources_before,
                               const std::string& sources_now) {
    if (sources_now != sources_before)
        warn("the sources were edited while this shard ran, so `merge` will refuse its report");
    return {PODLIFT_VERSION,
            arguments.words_for({"routine", "address", "symbol", "cases", "time", "seed", "cw", "oracle", "search",
                                 "no-search", "no-fallback", "no-shrink", "hand", "no-hand", "snapshot", "recorded",
                                 "quick", "host-x87"}),
            sources_now == sources_before ? std::optional(sources_now) : std::nullopt};
}

Status fuzz(const Arguments& arguments, const harness::ShardFindings* shards = nullptr) {
    harness::FuzzOptions options{.cases = arguments.number("cases"),
                                 .shard = shard_of(arguments, "shard"),
                                 .source = case_options_of(arguments),
                                 .saved_case_file = arguments.text("case").value_or(""),
                                 .oracle = oracle_of(arguments),
                                 .port = port_choice_with_hand_ports(arguments),
                                 .out = arguments.text("out").value_or("podlift-out"),
                                 .is_interrupted = is_interrupted,
                                 .shrinks = !arguments.has("no-shrink"),
                                 .captures_frames = arguments.has("html"),
                                 .further = further_cases_of(arguments),
                                 .falls_back = !arguments.has("no-fallback"),
                                 .is_quick = arguments.has("quick")};
    if (const auto seconds = arguments.number("time")) options.time = std::chrono::seconds(*seconds);
    const auto subject = subject_of(arguments, options.source);
    if (!options.source.saved && !arguments.has("dry-run")) options.recordings = recordings_of(arguments, *subject);
    if (shards != nullptr) protect_hand_ports(arguments, subject->manifest());
    const std::string sources = arguments.has("shard") ? sources_hash(options.port, subject->manifest()) : "";
    soften_interrupts(OnInterrupt::report);
    EarlyResults early(*subject);
    options.on_verdict = [&](const std::string& routine, Verdict verdict) { early.tell(routine, name_of(verdict)); };
    const harness::FuzzReport report = shards != nullptr          ? judge_shards(*shards, *subject, options)
                                       : arguments.has("dry-run") ? try_lua(*subject, options)
                                                                  : harness::fuzz(*subject, options);

    early.finish();
    const harness::Invocation invocation = invocation_of(arguments);
    const harness::Report whole = report_of(*subject, report, invocation);
    print(whole.text);
    if (const auto path = arguments.text("json")) {
        harness::Json routines, more = harness::Json::object();
        for (const harness::RoutineReport& routine : report.routines)
            routines.push_back(json_of(routine, report.oracle));
        if (arguments.has("shard")) {
            const harness::ShardRun run =
                shard_run_of(arguments, sources, sources_hash(options.port, subject->manifest()));
            more["shard"] = shard_record(run, options, *subject, report);
        }
        harness::write_report(*path, routines, more);
    }
    if (const auto path = arguments.text("html")) write_page(*path, *subject, whole);
    if (const auto path = arguments.text("junit"))
        write_junit(*path, subject->image().path.filename(), report, invocation);

    std::set<Verdict> verdicts;
    for (const harness::RoutineReport& routine : report.routines) verdicts.insert(routine.verdict);
    if (arguments.has("dry-run")) verdicts.insert(Verdict::match); // Skipping all is no failure of a dry run.
    return status_of(verdicts, is_interrupted() || (shards != nullptr && !shards->interrupted.empty()));
}

Status merge(const Arguments& arguments) {
    check_reports_spare(arguments, "the report of a shard", harness::is_shard_report);
    const std::vector<std::string> paths = arguments.all("REPORT...");
    const harness::ShardFindings shards = harness::merge_shards(paths, PODLIFT_VERSION);
    if (shards.campaign.has_port != arguments.has("port"))
        throw Error("{}: give --port if the shards had it, and only then", paths[0]);
    Arguments all = arguments;
    all.add(Arguments(fuzz_command(), shards.campaign.options));
    return fuzz(all, &shards);
}

} // namespace

CommandSpec fuzz_command() {
    return {
        "fuzz",
        "Compare the port with an oracle on many cases, and bisect a mismatch",
        {"BINARY"},
        with_subject_options(
            {cases_option,
             {"time", "SECONDS", "run cases for this long, shared evenly among the routines", Range{1, 1U << 30}},
             seed_option,
             control_word_option,
             oracle_option,
             snapshot_option,
             {"recorded", "DIR", "run the calls that `record` wrote there, and then vary them", FileUse::input_folder},
             port_option,
             hand_option,
             no_hand_option,
             jobs_option,
             html_option,
             quick_option,
             host_x87_option,
             {"search", nullptr, "add searched cases even for a hand port, or an entry with `search = false`"},
             {"no-search", nullptr, "run only the entries' own cases, without searched and direct ones"},
             {"no-fallback", nullptr, "try no other inputs when an entry's own fail or give no evidence"},
             {"no-shrink", nullptr, "save a failing case as it was made"},
             out_option,
             junit_option,
             {"shard", "I/N", "run only the I-th of every N cases; `podlift merge` joins the --json reports"},
             {"dry-run", nullptr, "only try each entry's Lua, even if the binary lacks the routine"}}),
        "podlift fuzz WINPOD.EXE -r clip_polygon --cases 100000 --oracle native",
        [](const Arguments& arguments) { return fuzz(arguments); }};
}

CommandSpec bisect_command() {
    return {"bisect",
            "Find the first instruction at which a saved case differs",
            {"BINARY"},
            with_subject_options({case_option, snapshot_option, oracle_option, port_option, hand_option, no_hand_option,
                                  quick_option, host_x87_option, jobs_option, html_option}),
            "podlift bisect WINPOD.EXE --port port --case podlift-out/clip_polygon-seed1-case7.json",
            [](const Arguments& arguments) {
                arguments.required("case");
                return fuzz(arguments);
            }};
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
            merge};
}

} // namespace podlift::cli
