#include "lifter/emit/project.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <sstream>

#include "lifter/emit/build_files.hpp"
#include "lifter/emit/port_name.hpp"
#include "support/error.hpp"
#include "support/files.hpp"
#include "support/outputs.hpp"
#include "support/sha256.hpp"
#include "support/spelling.hpp"

namespace podlift::lifter {
namespace {

namespace fs = std::filesystem;

constexpr auto record_name = ".podlift-files";
constexpr auto record_header = "podlift files, format 1";

constexpr auto copies_folder = ".podlift-saved";

constexpr auto ignore_everything = "# These files derive from the binary, and share its licence.\n*\n";
constexpr auto ignore_image =
    R"(# image.cpp is a copy of the binary's data, so git is told to leave it out; `podlift upgrade` writes it again.
# No other source is hidden. The lifted routines derive from the binary too, and share its licence.
/image.cpp
/.podlift-saved/*/image.cpp
/target/
)";
constexpr auto ignore_saved_images =
    R"(# The port holds none of the binary's data, but an image.cpp that an earlier lift has put aside may.
# No other source is hidden. The lifted routines derive from the binary, and share its licence.
/.podlift-saved/*/image.cpp
/target/
)";

void write_record(const fs::path& folder, const FileRecord& hashes) {
    std::string text = fmt::format("{}\n", record_header);
    for (const auto& [name, hash] : hashes) text += fmt::format("{} {}\n", hash, name);
    write_file(folder / record_name, text);
}

// Each lift that needs one has a new numbered folder, so no copy ever replaces another.
std::vector<fs::path> keep_copies(const fs::path& folder, const std::set<std::string>& names) {
    unsigned number = 1;
    while (fs::exists(folder / copies_folder / std::to_string(number))) ++number;
    std::vector<fs::path> copies;
    for (const std::string& name : names) {
        copies.push_back(folder / copies_folder / std::to_string(number) / name);
        write_file(copies.back(), read_file(folder / name));
    }
    return copies;
}

bool holds(const fs::path& file, std::string_view text) {
    return fs::is_regular_file(file) && normalise_text(read_file(file)) == text;
}

// The user's own .gitignore stays, and so does the lack of one that the user has removed from a port.
bool needs_gitignore(const fs::path& folder) {
    const bool is_new = !fs::exists(folder / record_name) && !fs::exists(folder / ".gitignore");
    return is_new || std::ranges::any_of(std::array{ignore_everything, ignore_image, ignore_saved_images},
                                         [&](const char* text) { return holds(folder / ".gitignore", text); });
}

const char* gitignore_for(const Sources& sources) {
    const auto image = sources.find("image.cpp");
    const bool is_external = image != sources.end() && read_image_text(image->second).source == ImageSource::external;
    return is_external ? ignore_saved_images : ignore_image;
}

std::string named_header_text(const std::string& port) {
    return fmt::format(R"(#pragma once

// All of the port {}, under a name that no other port of the program has.
#include "port.hpp"
#include "runtime/process.hpp"
)",
                       port);
}

} // namespace

FileRecord read_record(const fs::path& folder) {
    FileRecord hashes;
    if (!fs::exists(folder / record_name)) return hashes;
    std::istringstream text(normalise_text(read_file(folder / record_name)));
    text.ignore(100, '\n');
    for (std::string hash, name; text >> hash >> std::ws && std::getline(text, name);) {
        if (fs::path(name).is_relative() && name.find("..") == std::string::npos) hashes.emplace(name, hash);
    }
    return hashes;
}

std::set<std::string> unedited_files(const fs::path& folder) {
    std::set<std::string> names;
    for (const auto& [name, hash] : read_record(folder)) {
        if (fs::is_regular_file(folder / name) && sha256(read_file(folder / name)) == hash) names.insert(name);
    }
    return names;
}

void add_project_files(Sources& sources, const Image& image, const std::string& port, const ImageOptions& options) {
    sources["image.cpp"] = image_text(image, port, options);
    sources.merge(build_files(port));
    if (port != default_port_name) sources.emplace(port + ".hpp", named_header_text(port));
}

WrittenProject write_project(const fs::path& folder, const Sources& sources, EditedFiles edited,
                             const std::set<std::string>& kept) {
    FileRecord known = read_record(folder), wanted;
    for (const auto& [name, text] : sources) {
        if (!kept.contains(name)) wanted.emplace(name, sha256(text));
    }
    const FileRecord earlier = known;
    known.insert(wanted.begin(), wanted.end());
    for (const auto& row : earlier) {
        if (kept.contains(row.first)) wanted.insert(row);
    }

    std::set<std::string> names, up_to_date, conflicts;
    for (const auto& [name, hash] : known) {
        if (!kept.contains(name)) names.insert(name);
    }
    for (const std::string& name : names) {
        if (!fs::exists(folder / name)) continue;
        const std::string present = sha256(read_file(folder / name));
        const auto [first, last] = known.equal_range(name);
        if (std::none_of(first, last, [&](const auto& row) { return row.second == present; })) conflicts.insert(name);
        if (wanted.contains(name) && wanted.find(name)->second == present) up_to_date.insert(name);
    }
    for (const std::string& name : names) {
        if (!up_to_date.contains(name)) check_output_file(folder / name);
    }
    if (!conflicts.empty() && edited == EditedFiles::refuse) {
        std::vector<std::string> paths;
        for (const std::string& name : conflicts) paths.push_back(folder / name);
        throw Error(
            "{}: edited since it was lifted, or not podlift's; nothing was written. "
            "`podlift upgrade` keeps edited routines. Or lift into another folder, "
            "or overwrite with --force, which keeps a copy",
            fmt::join(paths, ", "));
    }

    WrittenProject written{keep_copies(folder, conflicts)};
    const char* const gitignore = gitignore_for(sources);
    if (needs_gitignore(folder) && !holds(folder / ".gitignore", gitignore))
        write_file(folder / ".gitignore", gitignore);
    written.hides_image = holds(folder / ".gitignore", ignore_image);
    write_record(folder, known);
    for (const std::string& name : names) {
        if (!sources.contains(name)) {
            fs::remove(folder / name);
        } else if (!up_to_date.contains(name)) {
            write_file(folder / name, sources.at(name));
        }
    }
    write_record(folder, wanted);
    return written;
}

std::vector<fs::path> saved_copies_of_data(const fs::path& folder) {
    std::vector<fs::path> copies;
    std::error_code absent;
    for (const fs::directory_entry& lift : fs::directory_iterator(folder / copies_folder, absent)) {
        const fs::path copy = lift.path() / "image.cpp";
        if (fs::is_regular_file(copy) && read_image_text(read_file(copy)).source == ImageSource::embedded)
            copies.push_back(copy);
    }
    std::ranges::sort(copies);
    return copies;
}

void make_private_folder(const fs::path& folder) {
    if (fs::is_directory(folder) && !fs::is_empty(folder)) return;
    write_file(folder / ".gitignore", ignore_everything);
}

} // namespace podlift::lifter
