#include "harness/fixtures/export.hpp"

#include <fmt/format.h>

#include "cli/common.hpp"
#include "harness/fixtures/fixture.hpp"
#include "harness/report/json.hpp"
#include "lifter/emit/names.hpp"
#include "lifter/emit/project.hpp"
#include "lifter/support/files.hpp"
#include "lifter/support/sha256.hpp"

namespace podlift::cli {
namespace {

// Two names may give one identifier, and some file systems ignore case.
std::string unused_stem(const std::string& name, std::set<std::string>& taken) {
    for (unsigned number = 1;; ++number) {
        std::string stem = lifter::to_identifier(name) + (number == 1 ? "" : fmt::format("-{}", number));
        std::string folded = stem;
        std::ranges::transform(stem, folded.begin(), [](u8 letter) { return std::tolower(letter); });
        if (taken.insert(folded).second) return stem;
    }
}

Status export_fixtures(const Arguments& arguments) {
    const std::filesystem::path folder = arguments.required("output");
    const auto cases = arguments.number("cases", 1, u64{1} << 32);
    harness::ExportOptions options{
        .source = case_options_of(arguments),
        .oracle = static_cast<harness::OracleKind>(arguments.choice("oracle", {"unicorn", "native"}))};
    const auto subject = subject_of(arguments, options.source);
    lifter::make_private_folder(folder);

    harness::Json routines;
    std::set<std::string> stems;
    const Status status = for_each_routine(*subject, [&](const harness::Routine& routine) {
        options.cases = options.source.saved ? 1 : cases.value_or(routine.entry->cases);
        const harness::Exported exported = export_fixture(*subject, routine, options);
        if (exported.cases == 0)
            throw Error("no case ended within the budget of {} instructions", routine.entry->budget);
        const auto file = folder / (unused_stem(routine.name(), stems) + harness::fixture_extension);
        write_file(file, exported.text);
        print(fmt::format(
            "{}: {} cases, of which {} return{}\n", file.string(), exported.cases, exported.returned,
            exported.exhausted == 0 ? "" : fmt::format("; {} more ran past the budget", exported.exhausted)));
        routines.push_back({{"name", routine.name()},
                            {"fixture", file.string()},
                            {"sha256", sha256(exported.text)},
                            {"cases", exported.cases},
                            {"returned", exported.returned},
                            {"exhausted", exported.exhausted}});
        return Status::success;
    });
    if (const auto path = arguments.text("json")) harness::write_report(*path, routines);
    return status;
}

} // namespace

CommandSpec export_command() {
    return {
        "export",
        "Write cases with the oracle's results as fixtures",
        {"BINARY"},
        subject_options() + std::vector<Option>{{"output,o", "DIR", "the folder, which gets a file for each routine"},
                                                {"cases", "N", "cases for each routine (default: the manifest's)"},
                                                case_option,
                                                seed_option,
                                                control_word_option,
                                                {"oracle", "NAME", "whose results: unicorn (default) or native"}},
        "podlift export WINPOD.EXE -r clip_polygon --cases 200 -o fixtures",
        export_fixtures};
}

} // namespace podlift::cli
