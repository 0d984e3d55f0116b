#include "cli/file_checks.hpp"

#include <algorithm>
#include <vector>

#include "cli/common.hpp"
#include "harness/cases/fixture.hpp"
#include "harness/subject/source_files.hpp"
#include "support/files.hpp"
#include "support/outputs.hpp"

namespace podlift::cli {
namespace {

namespace fs = std::filesystem;

struct Output {
    fs::path destination;
    std::string what;
};

std::vector<Output> reserved_outputs;

bool lies_within(const fs::path& path, const fs::path& folder) {
    return std::ranges::mismatch(folder, path).in1 == folder.end();
}

void protect_positional(const fs::path& path) {
    std::error_code error;
    protect_input(path, "an input");
    for (const fs::directory_entry& entry : fs::directory_iterator(path, error)) {
        if (entry.path().extension() == harness::fixture_extension) protect_input(entry, "a fixture");
    }
    for (const fs::directory_entry& entry : fs::directory_iterator(path / harness::fixture_data_folder, error))
        protect_input(entry, "the data of a fixture");
}

void protect_port(const fs::path& folder) {
    for (const char* name : {"CMakeLists.txt", "port.cmake", "main.cpp", ".podlift-files", ".gitignore"})
        protect_input(folder / name, "a file of the port");
    for (const fs::path& file : harness::port_files(folder)) protect_input(file, "a file of the port");
}

void protect_manifest(const Arguments& arguments) {
    const lifter::Manifest manifest = manifest_of(arguments);
    protect_input(manifest.path, "the manifest");
    for (const lifter::Script& library : manifest.libraries) protect_input(library.file, "the manifest's Lua");
    for (const auto& [name, file] : manifest.files) protect_input(file, "a file that the manifest names");
    if (manifest.snapshot) protect_input(*manifest.snapshot, "the snapshot");
    if (manifest.recorded && arguments.can_have("recorded")) protect_positional(*manifest.recorded);
    protect_hand_ports(arguments, manifest);
    // Commands write the learned file too, so it is reserved like any other output.
    reserve_output(learned_path(manifest), "what fuzzing has learned");
}

void protect_inputs(const CommandSpec& command, const Arguments& arguments) {
    for (const char* name : command.positionals) {
        for (const std::string& path : arguments.all(name)) protect_positional(path);
    }
    for (const Option& option : command.options) {
        if (option.file() == FileUse::manifest) protect_manifest(arguments);
        for (const std::string& path : arguments.all(option.long_name())) {
            if (option.file() == FileUse::input) protect_input(path, "the file of --" + option.long_name());
            if (option.file() == FileUse::input_folder) protect_positional(path);
            if (option.file() == FileUse::port) protect_port(path);
        }
    }
}

} // namespace

void check_files(const CommandSpec& command, const Arguments& arguments) {
    protect_inputs(command, arguments);
    std::vector<fs::path> folders;
    for (const Option& option : command.options) {
        if (option.file() != FileUse::output && option.file() != FileUse::output_folder) continue;
        const auto path = arguments.text(option.long_name());
        if (!path) continue;
        if (path->empty()) throw Error("--{}: the path is empty", option.long_name());
        if (option.file() == FileUse::output) {
            check_output_file(*path);
            reserve_output(*path, "the file of --" + option.long_name());
        } else {
            check_output_folder(*path);
            folders.emplace_back(*path);
        }
    }
    for (const fs::path& folder : folders) reserve_output(folder / ".gitignore", "the folder's .gitignore");
}

void protect_hand_ports(const Arguments& arguments, const lifter::Manifest& manifest) {
    const std::vector<std::string> given = arguments.all("hand");
    for (const fs::path& file : harness::hand_port_files({given.begin(), given.end()}, manifest))
        protect_input(file, "a file of a hand port");
}

void reserve_output(const fs::path& path, const std::string& what) {
    if (is_stream(path)) return;
    const fs::path destination = destination_of(path);
    for (const Output& other : reserved_outputs) {
        std::error_code absent;
        if (lies_within(destination, other.destination) || lies_within(other.destination, destination) ||
            fs::equivalent(destination, other.destination, absent))
            throw Error("{}: {} and {} would overwrite one another", path.string(), what, other.what);
    }
    reserved_outputs.push_back({destination, what});
}

void check_reports_spare(const Arguments& arguments, const std::string& what, bool (*is_input)(const std::string&)) {
    for (const char* option : {"json", "html", "junit"}) {
        const auto path = arguments.text(option);
        if (path && fs::is_regular_file(*path) && is_input(read_file(*path)))
            throw Error("{}: --{} would overwrite {}; give the report a name of its own", *path, option, what);
    }
}

} // namespace podlift::cli
