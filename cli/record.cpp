#include "harness/tools/record/record.hpp"

#include "cli/common.hpp"
#include "cli/fixture_folder.hpp"
#include "harness/snapshot/snapshot.hpp"

namespace podlift::cli {
namespace {

constexpr u64 usual_calls = 100;

Status record(const Arguments& arguments) {
    Selection selection = selection_of(arguments);
    if (!selection.snapshot) throw Error("--snapshot is required, or `snapshot` under [binary]");
    const auto named = selection.manifest.select(selection.names);
    if (!selection.names.empty() && named.size() != 1)
        throw Error("name one routine to start with, and not {}", named.size());
    const std::optional<std::string> first = selection.names.empty() ? std::nullopt : std::optional(named[0]->name);
    selection.names.clear();
    const auto subject = subject_of(std::move(selection));
    const FixtureFolder folder(arguments, subject->snapshot()->fingerprint());
    folder.check(runnable_routines(*subject));

    const harness::ListedRoutine* const wanted =
        first ? &*std::ranges::find(subject->routines(), *first, &harness::ListedRoutine::name) : nullptr;
    harness::Recording recording = record_calls(*subject, wanted, arguments.number("cases").value_or(usual_calls));
    harness::Json routines = harness::Json::array();
    bool has_all = !recording.bad_end;
    for (harness::RecordedRoutine& each : recording.routines) {
        if (each.fixture.cases > 0) each.file = folder.write(*each.routine, each.fixture);
        has_all &= each.fixture.cases > 0;
        routines.push_back(json_of(each));
    }
    print(document_of(*subject, recording));
    if (const auto path = arguments.text("json")) {
        const harness::Json call{{"routine", recording.first_routine},
                                 {"returned", !recording.bad_end},
                                 {"reason", recording.bad_end ? harness::Json(*recording.bad_end) : harness::Json()}};
        harness::write_report(*path, routines, {{"call", call}});
    }
    return has_all ? Status::success : Status::undecided;
}

} // namespace

CommandSpec record_command() {
    return {
        "record",
        "Run one real call from a dump of the program, and write its routines' calls as fixtures",
        {"BINARY"},
        {manifest_option,
         snapshot_option,
         {"output,o", "DIR", "the folder, which gets a file for each routine", FileUse::output_folder},
         {"routine,r", "NAME", "the routine to call (default: the one at which a thread is stopped)"},
         {"address", "ADDRESS", "the same, by its address"},
         {"symbol", "NAME", "the same, by its symbol"},
         {"cases", "N", "calls to keep of each routine, unless more reach new code (default 100)", Range{1, 1U << 20}},
         {"force", nullptr, "overwrite fixtures that are not of this snapshot, or were changed"},
         json_option},
        "podlift record WINPOD.EXE --snapshot race.dmp -r draw_frame_views -o recorded",
        record};
}

} // namespace podlift::cli
