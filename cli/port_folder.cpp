#include "cli/port_folder.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <iterator>

#include "cli/file_checks.hpp"
#include "harness/report/assumptions.hpp"
#include "harness/report/json.hpp"
#include "harness/tools/cycles/count.hpp"
#include "harness/tools/cycles/report.hpp"
#include "lifter/emit/entry_points.hpp"
#include "lifter/manifest/toml_text.hpp"
#include "support/outputs.hpp"

namespace podlift::cli {
namespace {

namespace fs = std::filesystem;

using harness::Json;

// What a port of these functions rests on. Stubs of routines are only the harness's, and so are not among it.
std::vector<lifter::Assumption> assumptions_of_port(const harness::Subject& subject, const std::set<Address>& functions,
                                                    u16 control_word) {
    std::vector<lifter::Assumption> assumes{
        {"control_word", lifter::control_words_text({control_word}) + ", at which a Process starts"}};
    for (const lifter::StubEntry& stub : subject.manifest().imports) {
        if (stub.hand_port) continue;
        const auto import = std::ranges::find(subject.image().imports, stub.name, &lifter::Import::name);
        if (import == subject.image().imports.end() || !import->ships || !functions.contains(import->address)) continue;
        assumes.push_back({"import",
                           fmt::format("the stub of the import {}, which ships and only returns {:#x}",
                                       lifter::toml_key(stub.name), stub.returns.value_or(0)),
                           std::nullopt, stub.name});
    }
    std::ranges::copy(assumptions_in(subject.image(), subject.program(), functions), std::back_inserter(assumes));
    return assumes;
}

void say_where_the_data_is(const PortChoices& choices, const lifter::WrittenProject& written) {
    if (choices.image.source == lifter::ImageSource::embedded) {
        print(fmt::format("{} is a copy of the binary's data. {}\n", (choices.folder / "image.cpp").string(),
                          written.hides_image ? "The port's .gitignore hides it, and no other source"
                                              : "The .gitignore here is yours to keep"));
        return;
    }
    print(fmt::format("The port holds none of the binary's data, and loads the player's {} when it starts\n",
                      choices.image.file_name));
    for (const fs::path& copy : lifter::saved_copies_of_data(choices.folder))
        warn(fmt::format("{} is a copy of the binary's data from an earlier lift; do not publish it", copy.string()));
}

} // namespace

// An instruction that several routines run gets its cost in the first.
lifter::Annotator annotator_of(const Arguments& arguments, const harness::Subject& subject) {
    if (arguments.has("cpu") && !arguments.has("cycles")) throw Error("--cpu needs --cycles");
    if (!arguments.has("cycles")) return nullptr;
    constexpr u64 cases = 20;
    const auto processor = harness::cycles::parse_processor(arguments.text("cpu").value_or("p54c"));
    std::map<Address, harness::cycles::InstructionProfile> costs;
    for_each_routine(subject, [&](const harness::ListedRoutine& routine) {
        costs.merge(harness::cycles::count(subject, routine, {processor, {}, cases}).profile.instructions);
        return Status::success;
    });
    return [costs](const lifter::Function&, Address address) {
        return costs.contains(address) ? "[" + cost_text(costs.at(address)) + "]" : "";
    };
}

u16 first_control_word(const harness::Subject& subject) {
    const auto first =
        std::ranges::find_if(subject.routines(), [](const auto& each) { return each.address.has_value(); });
    return first == subject.routines().end() ? 0 : first->entry->control_words.front();
}

lifter::Port lift_port(const harness::Subject& subject, const PortChoices& choices) {
    const lifter::Program program = subject.selected_program();
    lifter::Port port = subject.lift(program, choices.code);
    lifter::add_hand_ports(port.sources, subject.hand_port_files(choices.code.replaces_routines), program,
                           choices.folder, choices.code.name);
    if (!choices.code.replaces_routines) lifter::note_hand_ports_left_out(port.sources);
    lifter::add_entry_points(port.sources, subject.manifest(), *port.names, choices.code.name);
    lifter::add_project_files(port.sources, subject.image(), choices.code.name, choices.image);
    return port;
}

void write_port(const Arguments& arguments, const PortChoices& choices, const lifter::Sources& sources,
                lifter::EditedFiles edited, const std::set<std::string>& kept) {
    const fs::path& folder = choices.folder;
    // A report must not land on the user's own sources either.
    if (const auto report = arguments.text("json"); report && fs::exists(*report)) {
        const fs::path file = destination_of(*report);
        const bool is_in_port = !file.lexically_relative(destination_of(folder)).string().starts_with("..");
        if (is_in_port && file.extension() != ".json")
            throw Error("{}: --json would overwrite a file of the port", *report);
    }
    reserve_output(folder / ".podlift-files", "a file of the port");
    reserve_output(folder / ".podlift-saved", "the copies of edited files");
    for (const auto& [name, text] : sources) reserve_output(folder / name, "a file of the port");
    const lifter::WrittenProject written = lifter::write_project(folder, sources, edited, kept);
    for (const fs::path& copy : written.copies) print(fmt::format("An edited file was kept as {}\n", copy.string()));
    say_where_the_data_is(choices, written);
}

Status report_port(const Arguments& arguments, const harness::Subject& subject, const PortChoices& choices,
                   const lifter::Port* port) {
    const std::string folder = choices.folder;
    const lifter::Program program = subject.selected_program();
    const u16 control_word = choices.image.control_word;

    Json routines = Json::array();
    std::size_t lifted = 0;
    bool has_error = false;
    for (const harness::ListedRoutine& routine : subject.routines()) {
        if (routine.address) {
            ++lifted;
            routines.push_back({{"name", routine.name()},
                                {"address", hex(*routine.address)},
                                {"instructions", program.own_instructions(*routine.address).size()},
                                {"assumes", harness::json_of(assumptions_of_port(
                                                subject, program.call_tree(*routine.address), control_word))}});
            continue;
        }
        has_error |= routine.obstacle->kind == harness::Obstacle::Kind::error;
        routines.push_back({{"name", routine.name()}, {"address", nullptr}, {"reason", routine.obstacle->reason}});
        warn(fmt::format("{} is not lifted: {}", routine.name(), routine.obstacle->reason));
    }

    Json traps = Json::array();
    std::vector<lifter::Assumption> assumes;
    if (port != nullptr) {
        if (!port->traps.empty()) print("The port stops with a trap if it comes to one of these:\n");
        for (const lifter::Trap& trap : port->traps) {
            print(fmt::format("  {:#x}  {}\n", trap.address, trap.what));
            traps.push_back({{"address", hex(trap.address)}, {"what", trap.what}});
        }
        std::set<Address> functions;
        for (const auto& [entry, function] : program.functions) functions.insert(entry);
        assumes = assumptions_of_port(subject, functions, control_word);
        std::vector<lifter::Assumption> not_yet_said = assumes;
        std::erase_if(not_yet_said, [](const lifter::Assumption& each) { return each.kind == "open_pointer"; });
        for (const auto& [entry, hand_port] : subject.hand_port_files(choices.code.replaces_routines)) {
            if (functions.contains(entry))
                print(fmt::format("The hand port of {} is built from {}\n", hand_port.name, hand_port.file.string()));
        }
        print(harness::assumptions_text("The port rests on:", {{folder, not_yet_said}}));
        print(fmt::format("{}: {} routine{}, as {} function{} of {} instructions\n", folder, lifted,
                          lifted == 1 ? "" : "s", program.functions.size(), program.functions.size() == 1 ? "" : "s",
                          program.sites.size()));
    }
    if (const auto path = arguments.text("json"))
        harness::write_report(*path, routines, {{"traps", traps}, {"assumes", harness::json_of(assumes)}});
    return has_error || lifted == 0 ? Status::undecided : Status::success;
}

} // namespace podlift::cli
