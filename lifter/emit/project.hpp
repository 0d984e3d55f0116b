#pragma once

#include <filesystem>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "lifter/emit/image_text.hpp"
#include "lifter/emit/port_sources.hpp"

// A port as a folder that builds alone.
namespace podlift::lifter {

// By their paths within the folder, the hashes of the files as they were written. An interrupted lift leaves two for a
// file.
using FileRecord = std::multimap<std::string, std::string>;

FileRecord read_record(const std::filesystem::path& folder);

// The files of a port that are still as `lift` wrote them, by their paths within the folder.
std::set<std::string> unedited_files(const std::filesystem::path& folder);

// Adds image.cpp, the files for CMake and, for a port with a name of its own, a header of that name.
void add_project_files(Sources& sources, const Image& image, const std::string& port, const ImageOptions& options);

enum class EditedFiles { refuse, overwrite };

struct WrittenProject {
    std::vector<std::filesystem::path> copies; // of the edited files that were replaced or removed
    bool hides_image = false;                  // the .gitignore is podlift's, and not the user's own or absent
};

// Writes the files, and removes those of an earlier lift that are no longer needed. A file that its user has edited
// or made is first copied into a hidden folder, if `edited` allows it at all. Throws Error before it changes anything.
// The files in `kept` stay as they are, and so does what the record says of them.
WrittenProject write_project(const std::filesystem::path& folder, const Sources& sources, EditedFiles edited,
                             const std::set<std::string>& kept = {});

// The copies that earlier lifts have kept of an image.cpp with the binary's data.
std::vector<std::filesystem::path> saved_copies_of_data(const std::filesystem::path& folder);

// What is made from a binary derives from it, so a folder of such files gets a .gitignore when it is first used.
void make_private_folder(const std::filesystem::path& folder);

} // namespace podlift::lifter
