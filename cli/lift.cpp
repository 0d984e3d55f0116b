#include <algorithm>

#include "cli/port_folder.hpp"
#include "lifter/emit/port_name.hpp"

namespace podlift::cli {
namespace {

Status lift(const Arguments& arguments) {
    const std::string folder = arguments.required("output");
    const std::string name = arguments.text("name").value_or(lifter::default_port_name);
    lifter::check_port_name(name);
    const auto subject = subject_of(arguments);
    const auto source = arguments.has("external-image") ? lifter::ImageSource::external : lifter::ImageSource::embedded;
    PortChoices choices{
        folder, {.name = name}, {first_control_word(*subject), source, subject->image().path.filename()}};

    if (std::ranges::none_of(subject->routines(), [](const auto& each) { return each.address.has_value(); }))
        return report_port(arguments, *subject, choices, nullptr);
    choices.code.replaces_routines = !arguments.has("no-hand");
    choices.code.annotate = annotator_of(arguments, *subject);
    const lifter::Port port = lift_port(*subject, choices);
    write_port(arguments, choices, port.sources,
               arguments.has("force") ? lifter::EditedFiles::overwrite : lifter::EditedFiles::refuse);
    return report_port(arguments, *subject, choices, &port);
}

} // namespace

CommandSpec lift_command() {
    return {"lift",
            "Write the routines as a CMake project of C++ that builds alone",
            {"BINARY"},
            with_subject_options(
                {{"output,o", "DIR", "the port's folder", FileUse::output_folder},
                 {"force", nullptr, "overwrite files that have been edited, and keep copies of them"},
                 {"name", "NAME", "of the library and its namespace (default: port)"},
                 {"external-image", nullptr, "leave the binary's data out; the port loads the player's file"},
                 {"no-hand", nullptr, "use the lifted code, even where a routine's entry names a hand port"},
                 cycles_option,
                 cycles_cpu_option}),
            "podlift lift WINPOD.EXE -r spans -o port",
            lift};
}

} // namespace podlift::cli
