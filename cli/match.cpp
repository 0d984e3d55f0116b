#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <string_view>

#include "cli/common.hpp"
#include "harness/tools/match/report.hpp"
#include "lifter/manifest/identity.hpp"
#include "support/files.hpp"
#include "support/sha256.hpp"
#include "support/spelling.hpp"

namespace podlift::cli {
namespace {

void check_options(const Arguments& arguments) {
    for (const char* option : {"cases", "seed", "cw"}) {
        if (arguments.has(option) && !arguments.has("compare")) throw Error("--{} needs --compare", option);
    }
    if (!arguments.has("output") && arguments.has("compare"))
        throw Error("--compare needs -o: it runs the manifest that is written");
}

constexpr std::string_view checksum_comment =
    "# `podlift match` wrote this file, and replaces it only while it fits this checksum: ";

// The manifest that is carried over may have come from `match` too, so its checksum goes.
std::string with_checksum(std::string text) {
    if (!text.ends_with('\n')) text += '\n';
    if (const std::size_t old = text.find(checksum_comment); old != std::string::npos)
        text.erase(old, text.find('\n', old) + 1 - old);
    return fmt::format("{}{}{:.16}\n", text, checksum_comment, sha256(normalise_text(text)));
}

void check_holds_no_work(const std::string& path, const std::string& new_text) {
    if (!std::filesystem::is_regular_file(path)) return;
    const std::string text = normalise_text(read_file(path));
    const bool is_unchanged = with_checksum(text) == text;
    if (text.empty() || is_unchanged || text == normalise_text(new_text)) return;
    throw Error(
        "{}: it has been edited, or `match` did not write it; name another with -o, or overwrite it with --force",
        path);
}

void check_old_build(const lifter::Manifest& manifest, const lifter::Image& before, const lifter::Image& after) {
    using enum lifter::Identity::Kind;
    const auto kind = identify(manifest, before).kind;
    if (kind == expected || kind == patched) return;
    const bool are_swapped = manifest.sha256 && manifest.accepts_hash(after.sha256);
    warn(fmt::format("{} is not the binary that {} describes, so the addresses that are carried over may be wrong{}",
                     before.path.string(), manifest.path.string(),
                     are_swapped ? ". The second file is: give it first" : ""));
}

Status compare(const Arguments& arguments, harness::MatchReport& report) {
    const lifter::match::Matcher& matcher = *report.carried.matcher;
    const harness::Subject before(report.manifest, matcher.old_image(), arguments.all("routine"));
    const harness::Subject after(lifter::read_manifest(arguments.required("output")), matcher.new_image(),
                                 arguments.all("routine"));
    const harness::CaseOptions options = case_options_of(arguments);
    const auto cases = arguments.number("cases");
    std::set<harness::Verdict> verdicts;
    for (std::size_t i = 0; i < before.routines().size(); ++i) {
        const harness::ListedRoutine& routine = before.routines()[i];
        show_progress("comparing " + routine.name(), i, before.routines().size());
        const auto behaviour = compare_builds({before, routine}, {after, after.routines()[i]}, matcher, options, cases);
        report.behaviours[routine.name()] = behaviour;
        verdicts.insert(behaviour.verdict);
    }
    clear_progress();
    print(behaviours_text(report));
    return status_of(verdicts);
}

Status match(const Arguments& arguments) {
    const lifter::Manifest manifest = manifest_of(arguments);
    check_options(arguments);
    const auto selected = manifest.select(arguments.all("routine"));
    const lifter::Image before = lifter::load_image(arguments.required("OLD"), manifest.load);
    const lifter::Image after = lifter::load_image(arguments.required("NEW"), manifest.load);
    check_old_build(manifest, before, after);

    const lifter::match::Carried carried = lifter::match::carry(manifest, before, after);
    harness::MatchReport report{manifest, carried, selected};
    const auto output = arguments.text("output");
    const std::string new_text = output ? rewrite_manifest(manifest, carried, *output) : "";
    if (output && !arguments.has("force")) check_holds_no_work(*output, new_text);
    print(findings_text(report));
    for (const std::string& warning : carried.warnings) warn(warning);
    if (output) {
        write_file(*output, with_checksum(new_text));
        print(fmt::format("Wrote {}\n", *output));
    }

    const auto is_placed = [&](const lifter::RoutineEntry* entry) {
        return carried.routine(*entry).finding.address.has_value();
    };
    Status status = std::ranges::any_of(selected, is_placed) ? Status::success : Status::undecided;
    if (arguments.has("compare")) status = compare(arguments, report);
    if (const auto path = arguments.text("json")) write_match_json(*path, report);
    return status;
}

} // namespace

CommandSpec match_command() {
    return {"match",
            "Find the routines in another build, and write its manifest",
            {"OLD", "NEW"},
            {manifest_option,
             routine_option,
             json_option,
             {"output,o", "FILE", "the manifest to write for NEW", FileUse::output},
             {"force", nullptr, "overwrite it even if a person wrote or changed it"},
             {"compare", nullptr, "run the same cases on both builds too"},
             {"cases", "N", "with --compare, cases for each routine (default: the manifest's)", Range{1, u64{1} << 62}},
             seed_option,
             control_word_option},
            "podlift match t32.exe w32.exe -m t32.toml -o w32.toml",
            match};
}

} // namespace podlift::cli
