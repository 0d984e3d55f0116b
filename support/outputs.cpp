#include "support/outputs.hpp"

#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <map>

#include "support/error.hpp"

namespace podlift {
namespace {

namespace fs = std::filesystem;

// What each one is to the command, by its path.
std::map<fs::path, std::string> protected_inputs;

// The system lets root write to anything, but a file that was made read-only is meant to stay as it is.
void check_permission(const fs::path& output, const fs::path& place, const std::string& called) {
    constexpr auto anyone_writes = fs::perms::owner_write | fs::perms::group_write | fs::perms::others_write;
    if ((fs::status(place).permissions() & anyone_writes) == fs::perms::none)
        throw Error("{}: cannot write: {} is read-only", output.string(), called);
    if (access(place.c_str(), fs::is_directory(place) ? W_OK | X_OK : W_OK) != 0)
        throw Error("{}: cannot write: {}: {}", output.string(), called, std::strerror(errno));
}

// Folders that are missing will be made, so the nearest one that exists decides.
void check_folder(const fs::path& output, fs::path folder) {
    std::error_code error;
    while (!fs::exists(folder, error) && folder.has_relative_path()) folder = folder.parent_path();
    if (!fs::is_directory(folder, error))
        throw Error("{}: cannot write: {} is not a folder", output.string(), folder.string());
    check_permission(output, folder, "the folder " + folder.string());
}

void check_is_no_input(const fs::path& output, const fs::path& destination) {
    for (const auto& [input, what] : protected_inputs) {
        std::error_code absent;
        if (fs::equivalent(destination, input, absent))
            throw Error("{}: writing there would overwrite {}, {}", output.string(), what, input.string());
    }
}

} // namespace

void protect_input(const fs::path& path, const std::string& what) { protected_inputs.emplace(path, what); }

void check_output_file(const fs::path& path) {
    if (is_stream(path)) return check_permission(path, path, "it");
    const fs::path destination = destination_of(path);
    if (!destination.has_filename() || fs::is_directory(destination))
        throw Error("{}: cannot write: it is a folder", path.string());
    if (fs::exists(destination)) {
        check_is_no_input(path, destination);
        check_permission(path, destination, "it");
    }
    check_folder(path, destination.parent_path());
}

void check_output_folder(const fs::path& path) {
    const fs::path destination = destination_of(path);
    if (fs::is_regular_file(destination)) check_is_no_input(path, destination);
    check_folder(path, destination);
}

fs::path destination_of(const fs::path& path) {
    constexpr int max_links = 40;
    std::error_code error;
    fs::path reached = fs::absolute(path, error);
    // One pass leaves a link to a missing file, and any link that follows "missing/..".
    for (int links = 0; links < max_links && !error; ++links) {
        fs::path next = fs::weakly_canonical(reached, error);
        std::error_code absent;
        if (fs::is_symlink(next, absent)) next = next.parent_path() / fs::read_symlink(next);
        if (next == reached) return reached;
        reached = next;
    }
    throw Error("{}: cannot write: {}", path.string(), error ? error.message() : std::strerror(ELOOP));
}

bool is_stream(const fs::path& path) {
    std::error_code absent;
    return fs::is_other(fs::status(path, absent));
}

} // namespace podlift
