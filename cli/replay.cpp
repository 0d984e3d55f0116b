#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "cli/common.hpp"
#include "cli/file_checks.hpp"
#include "harness/cases/case_file.hpp"
#include "harness/report/json.hpp"
#include "harness/subject/hand_ports.hpp"
#include "harness/tools/fixtures/report.hpp"
#include "harness/tools/fuzz/port_checks.hpp"
#include "lifter/emit/project.hpp"
#include "support/files.hpp"

namespace podlift::cli {
namespace {

namespace fs = std::filesystem;
using harness::EngineKind;
using harness::Fixture;
using harness::Verdict;

// Reads the fixtures, and keeps those of the selected routines.
std::vector<Fixture> fixtures_of(const Arguments& arguments, const Selection& selection) {
    const lifter::Manifest& manifest = selection.manifest;
    const auto selected = manifest.select(selection.names);
    const bool has_manifest = fs::exists(manifest.path);
    const auto control_word = arguments.number("cw");
    std::vector<Fixture> fixtures;
    for (const std::string& given : arguments.all("FIXTURE...")) {
        for (const fs::path& file : harness::fixture_files_in(given)) {
            Fixture fixture = harness::read_fixture(file);
            const lifter::RoutineEntry* entry = manifest.find(fixture.routine);
            if (entry == nullptr && has_manifest)
                throw Error("{}: its routine, '{}', is not in {}", file.string(), fixture.routine,
                            manifest.path.string());
            if (control_word) override_control_word(fixture, *control_word);
            if (std::ranges::count(selected, entry) > 0) fixtures.push_back(std::move(fixture));
        }
    }
    if (fixtures.empty()) throw Error("-r, --symbol or --address leaves out every fixture");
    return fixtures;
}

bool is_fixture(const std::string& text) {
    return nlohmann::json::parse(text.substr(0, text.find('\n')), nullptr, false).contains("fixture");
}

// Fixtures in different folders may have one name, so a file that holds another case is never used again.
fs::path case_file_for(const fs::path& folder, const fs::path& fixture, const harness::FixtureCase& failing,
                       std::set<fs::path>& taken) {
    const std::string stem = fmt::format("{}-line{}", harness::file_stem_of(fixture.stem()), failing.line);
    for (unsigned number = 1;; ++number) {
        fs::path file = folder / (number == 1 ? stem + ".json" : fmt::format("{}-{}.json", stem, number));
        std::error_code absent;
        const bool holds_another = fs::exists(file, absent) && read_file(file) != case_text(failing.start);
        if (!holds_another && taken.insert(file).second) return file;
    }
}

void save_failing_case(harness::ReplayReport& report, const fs::path& folder, std::set<fs::path>& taken) {
    const harness::FixtureCase& failing = report.fixture->cases.at(report.replay.failure->position);
    try {
        const fs::path file = case_file_for(folder, report.fixture->path, failing, taken);
        lifter::make_private_folder(folder);
        save_case(file, failing.start);
        report.case_file = file;
    } catch (const Error& error) {
        warn(fmt::format("the failing case was not saved: {}", error.what()));
    }
}

Status replay_fixtures(const Arguments& arguments) {
    const EngineKind engine = engine_of(arguments);
    for (const char* option : {"port", "hand"}) {
        if (engine != EngineKind::lifted && arguments.has(option)) throw Error("--{} needs --engine lifted", option);
    }
    check_reports_spare(arguments, "a fixture", is_fixture);
    Selection selection = selection_of(arguments);
    const std::vector<Fixture> fixtures = fixtures_of(arguments, selection);
    selection.names.resize(fixtures.size());
    std::ranges::transform(fixtures, selection.names.begin(), &Fixture::routine);
    const auto subject = subject_of(std::move(selection));

    harness::BuiltPort port;
    std::optional<std::string> build_error;
    std::optional<harness::TestedPort> sources;
    if (engine == EngineKind::lifted) {
        sources.emplace(*subject, port_choice_with_hand_ports(arguments));
        try {
            port = sources->build(harness::PortBuild::optimised);
        } catch (const Error& error) {
            build_error = error.what();
        }
    }

    std::vector<harness::ReplayReport> reports;
    harness::Json routines;
    std::set<Verdict> verdicts;
    std::set<fs::path> case_files;
    for (const Fixture& fixture : fixtures) {
        if (fixture.binary && !lifter::hash_matches(*fixture.binary, subject->image().sha256))
            warn(fmt::format("{} was made from another binary, whose SHA-256 is {}", fixture.path.string(),
                             *fixture.binary));
        const auto& routine = *std::ranges::find(subject->routines(), fixture.routine, &harness::ListedRoutine::name);
        harness::ReplayReport& report = reports.emplace_back(
            harness::ReplayReport{&routine, &fixture, arguments.text("engine").value_or("lifted")});
        for (const harness::HandPort* each : hand_ports_of(port, routine)) report.hand_ports.push_back(each->entry);
        if (build_error) {
            report.replay = {Verdict::error, {*build_error}};
        } else if (arguments.has("hand") && !routine.obstacle && report.hand_ports.empty()) {
            report.replay = {Verdict::skipped, {"it reaches no hand port"}};
        } else {
            report.replay = replay(*subject, routine, fixture, engine, port);
        }
        add_assumptions(*subject, report);
        if (sources && report.replay.cases > 0) {
            check_whole_port(*sources, port, report.replay.verdict, report.replay.reasons);
            const auto of_port = port_assumptions(*subject, routine, *sources, std::nullopt);
            report.assumes.insert(report.assumes.end(), of_port.begin(), of_port.end());
        }
        if (report.replay.failure) save_failing_case(report, arguments.text("out").value_or("podlift-out"), case_files);
        routines.push_back(json_of(report));
        verdicts.insert(report.replay.verdict);
    }
    const harness::Report whole = report_of(reports);
    print(whole.text);
    if (const auto path = arguments.text("json")) harness::write_report(*path, routines);
    if (const auto path = arguments.text("html")) write_page(*path, *subject, whole);
    return status_of(verdicts);
}

} // namespace

CommandSpec replay_command() {
    return {"replay",
            "Run fixtures on one engine, and compare with the results that they hold",
            {"BINARY", "FIXTURE..."},
            with_subject_options({snapshot_option,
                                  {"engine", "NAME", "lifted (default), unicorn or native"},
                                  port_option,
                                  hand_option,
                                  no_hand_option,
                                  control_word_option,
                                  jobs_option,
                                  html_option,
                                  out_option}),
            "podlift replay WINPOD.EXE fixtures --port port",
            replay_fixtures};
}

} // namespace podlift::cli
