#pragma once

#include <filesystem>
#include <set>
#include <string>
#include <vector>

#include "lifter/emit/port_sources.hpp"

// A port as a folder that builds alone.
namespace podlift::lifter {

// The text of image.cpp.
std::string image_text(const Image& image, u16 control_word);

// The files of a port that are still as `lift` wrote them, by their paths within the folder.
std::set<std::string> unedited_files(const std::filesystem::path& folder);

// Adds the loaded image and a CMakeLists.txt, and renames files whose names differ only in case.
void add_project_files(Sources& sources, const Image& image, u16 control_word);

enum class EditedFiles { refuse, overwrite };

struct WrittenProject {
    std::vector<std::filesystem::path> copies; // of the edited files that were replaced or removed
    bool hides_image = false;                  // the .gitignore is podlift's, and not the user's own or absent
};

// Writes the files, and removes those of an earlier lift that are no longer needed. A file that its user has edited
// or made is first copied into a hidden folder, if `edited` allows it at all. Throws Error before it changes anything.
WrittenProject write_project(const std::filesystem::path& folder, const Sources& sources, EditedFiles edited);

// What is made from a binary derives from it, so a folder of such files gets a .gitignore when it is first used.
void make_private_folder(const std::filesystem::path& folder);

} // namespace podlift::lifter
