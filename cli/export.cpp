#include "harness/tools/fixtures/export.hpp"

#include <fmt/format.h>

#include <filesystem>

#include "cli/common.hpp"
#include "cli/fixture_folder.hpp"
#include "harness/report/json.hpp"
#include "support/sha256.hpp"
#include "support/spelling.hpp"

namespace podlift::cli {
namespace {

namespace fs = std::filesystem;

Status export_fixtures(const Arguments& arguments) {
    const FixtureFolder folder(arguments, std::nullopt);
    const auto cases = arguments.number("cases");
    harness::ExportOptions options{.source = case_options_of(arguments), .oracle = oracle_of(arguments)};
    const auto subject = subject_of(arguments, options.source);
    folder.check(runnable_routines(*subject));

    harness::Json routines;
    const Status status = for_each_routine(*subject, [&](const harness::ListedRoutine& routine) {
        options.cases = options.source.saved ? 1 : cases.value_or(routine.entry->cases);
        const harness::Exported exported = export_fixture(*subject, routine, options);
        if (exported.cases == 0)
            throw Error("no case ended within the budget of {} instructions", routine.entry->budget);
        const fs::path file = folder.write(routine, exported);
        print(fmt::format(
            "{}: {} cases, of which {} return{}\n", file.string(), exported.cases, exported.returned,
            exported.exhausted == 0 ? "" : fmt::format("; {} more ran past the budget", exported.exhausted)));
        if (exported.undefined > 0)
            print(fmt::format("  {} more are left out, since their result depends on an undefined flag or value\n",
                              exported.undefined));
        routines.push_back({{"name", routine.name()},
                            {"fixture", file.string()},
                            {"sha256", sha256(exported.text)},
                            {"cases", exported.cases},
                            {"returned", exported.returned},
                            {"exhausted", exported.exhausted},
                            {"undefined", exported.undefined}});
        return Status::success;
    });
    if (const auto path = arguments.text("json")) harness::write_report(*path, routines);
    return status;
}

} // namespace

CommandSpec export_command() {
    return {"export",
            "Write cases with the oracle's results as fixtures",
            {"BINARY"},
            with_subject_options(
                {snapshot_option,
                 {"output,o", "DIR", "the folder, which gets a file for each routine", FileUse::output_folder},
                 {"force", nullptr, "overwrite fixtures that a person wrote or changed"},
                 {"cases", "N", "cases for each routine (default: the manifest's)", Range{1, u64{1} << 32}},
                 case_option,
                 seed_option,
                 control_word_option,
                 {"oracle", "NAME", "whose results: unicorn (default) or native"}}),
            "podlift export WINPOD.EXE -r clip_polygon --cases 200 -o fixtures",
            export_fixtures};
}

} // namespace podlift::cli
