#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

#include "cli/port_folder.hpp"
#include "lifter/emit/build_files.hpp"
#include "lifter/emit/existing_port.hpp"
#include "support/files.hpp"

namespace podlift::cli {
namespace {

namespace fs = std::filesystem;

using lifter::ExistingPort;

bool has_routine(const ExistingPort& port, const lifter::RoutineEntry& entry, const lifter::Image& image) {
    const auto address = address_in(image, entry);
    return address && std::ranges::count(port.functions(), *address, &ExistingPort::Function::address) != 0;
}

// The manifest's routines that the port has, and any that the command line adds.
Selection selection_for(const Arguments& arguments, const ExistingPort& port, const fs::path& folder) {
    Selection selection = selection_of(arguments);
    const lifter::Image& image = selection.image;
    if (const std::string& lifted_from = port.image().sha256; !lifted_from.empty() && lifted_from != image.sha256) {
        throw Error("{}: not the binary that {} was lifted from, whose SHA-256 is {}; nothing was written",
                    image.path.string(), folder.string(), lifted_from);
    }
    for (const lifter::RoutineEntry& entry : selection.manifest.routines) {
        // A routine that is chosen brings along its `enter_at`. Without that, it came only as a callee.
        const lifter::RoutineEntry* const start = entry.enter_at ? selection.manifest.find(*entry.enter_at) : &entry;
        const bool is_callee = start != nullptr && !has_routine(port, *start, image);
        if (has_routine(port, entry, image) && !is_callee) selection.names.push_back(entry.name);
    }
    if (selection.names.empty()) {
        throw Error(
            "{} lists none of the routines of {}; nothing was written. Give the -m, --symbol or --address that `lift` "
            "had",
            selection.manifest.path.string(), folder.string());
    }
    return selection;
}

void check_no_routine_is_lost(const harness::Subject& subject, const ExistingPort& port, const fs::path& folder) {
    const lifter::Program program = subject.selected_program();
    for (const ExistingPort::Function& function : port.functions()) {
        if (function.address >= lifter::import_area || program.functions.contains(function.address)) continue;
        throw Error(
            "{} has {} at {:#x}, which the routines of {} do not reach; nothing was written. "
            "Give the -m, -r, --symbol or --address that `lift` had",
            folder.string(), function.name, function.address, subject.manifest().path.string());
    }
}

void include_cmake_rules(const fs::path& cmake_lists) {
    const std::string text = read_file(cmake_lists), completed = lifter::with_cmake_rules(text);
    if (completed == text) return;
    write_file(cmake_lists, completed);
    print(fmt::format("{} now ends by including {}\n", cmake_lists.string(), lifter::cmake_rules_name));
}

Status upgrade(const Arguments& arguments) {
    const fs::path folder = arguments.required("port");
    ExistingPort existing(folder);
    const auto subject = subject_of(selection_for(arguments, existing, folder));
    check_no_routine_is_lost(*subject, existing, folder);

    const lifter::WrittenImage& image = existing.image();
    PortChoices choices{folder,
                        {.annotate = annotator_of(arguments, *subject), .name = existing.name()},
                        {image.control_word.value_or(first_control_word(*subject)), image.source, image.file_name}};
    choices.code.replaces_routines = !lifter::leaves_out_hand_ports(folder);
    const lifter::Sources lifted_now = lift_port(*subject, choices).sources;
    const lifter::Sources shortened = existing.drop_outdated_stops(lifted_now);
    existing.leave_users_work_out(choices.code);
    const lifter::Port port = lift_port(*subject, choices);
    existing.check_fit(port.sources);

    const std::set<std::string> kept = existing.files_to_keep(port.sources);
    write_port(arguments, choices, port.sources, lifter::EditedFiles::overwrite, kept);
    for (const auto& [name, text] : shortened) write_file(folder / name, text);
    for (const std::string& name : kept) {
        print(fmt::format("{} stays as you have it{}\n", (folder / name).string(),
                          shortened.contains(name) ? ", but for the imports that only stopped there" : ""));
    }
    if (kept.contains(lifter::cmake_lists_name)) include_cmake_rules(folder / lifter::cmake_lists_name);
    for (const std::string& name : existing.edited_from_other_text(lifted_now)) {
        warn(fmt::format(
            "{} was edited from a text that `lift` no longer writes, so it lacks what is new there, such as "
            "a hand port or a jump target. `podlift fuzz --port` tests it",
            (folder / name).string()));
    }
    return report_port(arguments, *subject, choices, &port);
}

} // namespace

CommandSpec upgrade_command() {
    return {"upgrade",
            "Renew a port's runtime, tables and interfaces, and keep its edited routines",
            {"BINARY"},
            {{"port", "DIR", "the port's folder", FileUse::output_folder},
             manifest_option,
             {"routine,r", "NAME", "a routine or a group to add to the port; may be repeated"},
             {"address", "ADDRESS", "a routine that needs no manifest; may be repeated"},
             {"symbol", "NAME", "the same, by its symbol"},
             json_option,
             cycles_option,
             cycles_cpu_option},
            "podlift upgrade WINPOD.EXE --port port",
            upgrade};
}

} // namespace podlift::cli
