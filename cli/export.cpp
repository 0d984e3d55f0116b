#include "harness/tools/fixtures/export.hpp"

#include <fmt/format.h>

#include <filesystem>
#include <sstream>
#include <vector>

#include "cli/common.hpp"
#include "cli/file_checks.hpp"
#include "harness/cases/case_file.hpp"
#include "harness/report/json.hpp"
#include "harness/tools/fixtures/fixture.hpp"
#include "lifter/emit/project.hpp"
#include "support/files.hpp"
#include "support/outputs.hpp"
#include "support/sha256.hpp"
#include "support/spelling.hpp"

namespace podlift::cli {
namespace {

namespace fs = std::filesystem;

fs::path fixture_path(const fs::path& folder, const harness::ListedRoutine& routine) {
    return folder / (harness::file_stem_of(routine.name()) + harness::fixture_extension);
}

// A fixture is as exported if every line fits its checksum, an oracle gave the results, and no case has been added,
// removed or moved.
bool is_as_exported(const std::string& text, const std::string& routine) {
    std::vector<nlohmann::json> lines;
    std::istringstream stream(normalise_text(text));
    for (std::string line; std::getline(stream, line);) {
        const std::string content = line.substr(0, line.rfind(harness::check_key));
        if (line != fmt::format("{}{}{}\"}}", content, harness::check_key, harness::line_check(content))) return false;
        lines.push_back(nlohmann::json::parse(line, nullptr, false));
        if (!lines.back().is_object()) return false;
    }
    if (lines.empty()) return true;
    for (std::size_t i = 2; i < lines.size(); ++i) {
        if (lines[i]["seed"] != lines[1]["seed"] || lines[i]["index"] <= lines[i - 1]["index"]) return false;
    }
    nlohmann::json& header = lines[0];
    const bool is_from_oracle = header["source"] == "unicorn" || header["source"] == "native";
    return is_from_oracle && header["routine"] == routine && header["cases"] == lines.size() - 1;
}

void check_fixture_files(const Arguments& arguments, const fs::path& folder, const harness::Subject& subject) {
    std::vector<std::string> edited;
    for (const harness::ListedRoutine& routine : subject.routines()) {
        if (routine.obstacle) continue;
        const fs::path file = fixture_path(folder, routine);
        check_output_file(file);
        reserve_output(file, "the fixture of " + routine.name());
        if (!arguments.has("force") && fs::is_regular_file(file) && !is_as_exported(read_file(file), routine.name()))
            edited.push_back(file);
    }
    if (edited.empty()) return;
    throw Error(
        "{}: edited since it was exported, or not podlift's; nothing was written. Export into another folder, or "
        "overwrite with --force",
        fmt::join(edited, ", "));
}

Status export_fixtures(const Arguments& arguments) {
    const fs::path folder = arguments.required("output");
    const auto cases = arguments.number("cases");
    harness::ExportOptions options{.source = case_options_of(arguments), .oracle = oracle_of(arguments)};
    const auto subject = subject_of(arguments, options.source);
    check_fixture_files(arguments, folder, *subject);
    lifter::make_private_folder(folder);

    harness::Json routines;
    const Status status = for_each_routine(*subject, [&](const harness::ListedRoutine& routine) {
        options.cases = options.source.saved ? 1 : cases.value_or(routine.entry->cases);
        const harness::Exported exported = export_fixture(*subject, routine, options);
        if (exported.cases == 0)
            throw Error("no case ended within the budget of {} instructions", routine.entry->budget);
        const fs::path file = fixture_path(folder, routine);
        write_file(file, exported.text);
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
            subject_options() +
                std::vector<Option>{
                    {"output,o", "DIR", "the folder, which gets a file for each routine", FileUse::output_folder},
                    {"force", nullptr, "overwrite fixtures that a person wrote or changed"},
                    {"cases", "N", "cases for each routine (default: the manifest's)", Range{1, u64{1} << 32}},
                    case_option,
                    seed_option,
                    control_word_option,
                    {"oracle", "NAME", "whose results: unicorn (default) or native"}},
            "podlift export WINPOD.EXE -r clip_polygon --cases 200 -o fixtures",
            export_fixtures};
}

} // namespace podlift::cli
