#include "harness/tools/skeleton/skeleton.hpp"

#include "cli/common.hpp"
#include "harness/report/json.hpp"
#include "support/files.hpp"

namespace podlift::cli {
namespace {

namespace fs = std::filesystem;

Status skeleton(const Arguments& arguments) {
    const fs::path file = arguments.required("output");
    const lifter::HandLanguage language = lifter::language_of(file);
    if (language == lifter::HandLanguage::shared_library)
        throw Error("{}: a skeleton is written as .c, .cpp or .rs", file.string());
    if (fs::exists(file)) throw Error("{}: it exists, and may hold your work; name a new file", file.string());

    const auto subject = subject_of(arguments);
    if (subject->routines().size() != 1)
        throw Error("a skeleton is for one routine; choose it with -r, --address or --symbol");
    return for_each_routine(*subject, [&](const harness::ListedRoutine& routine) {
        const harness::HandPortOutline outline = outline_hand_port(*subject, routine, case_options_of(arguments));
        const std::string lines =
            manifest_lines(outline, fs::proximate(file, fs::absolute(subject->manifest().path).parent_path()));
        write_file(file, skeleton_text(routine, outline, language, lines));
        print(
            fmt::format("Wrote {}. Add these lines to the entry of {}:\n\n{}\n", file.string(), routine.name(), lines));
        std::ranges::for_each(outline.warnings, [](const std::string& warning) { warn(warning); });
        if (const auto path = arguments.text("json"))
            harness::write_report(*path,
                                  {{{"name", routine.name()}, {"lines", lines}, {"warnings", outline.warnings}}});
        return Status::success;
    });
}

} // namespace

CommandSpec skeleton_command() {
    return {"skeleton",
            "Start a hand port: write its skeleton, and propose its `scratch` list",
            {"BINARY"},
            with_subject_options(
                {{"output,o", "FILE", "the new file: .c, .cpp or .rs", FileUse::output}, seed_option, snapshot_option}),
            "podlift skeleton WINPOD.EXE -r span_cloud -o span_cloud.c",
            skeleton};
}

} // namespace podlift::cli
