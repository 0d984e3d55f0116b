#include "cli/fixture_folder.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <nlohmann/json.hpp>

#include <sstream>

#include "cli/file_checks.hpp"
#include "harness/cases/case_file.hpp"
#include "lifter/emit/project.hpp"
#include "support/files.hpp"
#include "support/outputs.hpp"
#include "support/spelling.hpp"

namespace podlift::cli {

namespace fs = std::filesystem;

FixtureFolder::FixtureFolder(const Arguments& arguments, std::optional<std::string> snapshot)
    : folder_(arguments.required("output")), is_forced_(arguments.has("force")), snapshot_(std::move(snapshot)) {}

fs::path FixtureFolder::path_of(const harness::ListedRoutine& routine) const {
    return folder_ / (harness::file_stem_of(routine.name()) + harness::fixture_extension);
}

// A fixture is as exported if every line fits its checksum, an oracle gave the results, and no case has been added,
// removed or moved.
bool FixtureFolder::can_be_made_again(const std::string& text, const std::string& routine) const {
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
    const bool has_same_origin = header["snapshot"] == (snapshot_ ? nlohmann::json(*snapshot_) : nlohmann::json());
    return is_from_oracle && has_same_origin && header["routine"] == routine && header["cases"] == lines.size() - 1;
}

void FixtureFolder::check(const std::vector<const harness::ListedRoutine*>& routines) const {
    std::vector<std::string> kept;
    for (const harness::ListedRoutine* routine : routines) {
        const fs::path file = path_of(*routine);
        check_output_file(file);
        reserve_output(file, "the fixture of " + routine->name());
        if (!is_forced_ && fs::is_regular_file(file) && !can_be_made_again(read_file(file), routine->name()))
            kept.push_back(file);
    }
    if (kept.empty()) return;
    throw Error(
        "{}: edited since it was exported, or not podlift's, or of another origin; nothing was written. Give another "
        "folder, or overwrite with --force",
        fmt::join(kept, ", "));
}

fs::path FixtureFolder::write(const harness::ListedRoutine& routine, const harness::Exported& fixture) const {
    lifter::make_private_folder(folder_);
    for (const auto& [name, contents] : fixture.data_files) write_file(folder_ / name, contents);
    write_file(path_of(routine), fixture.text);
    return path_of(routine);
}

} // namespace podlift::cli
