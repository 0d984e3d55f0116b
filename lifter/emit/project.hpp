#pragma once

#include <filesystem>
#include <set>
#include <string>

#include "lifter/emit/port_sources.hpp"

// A port as a folder that builds alone.
namespace podlift::lifter {

// The text of image.cpp.
std::string image_text(const Image& image, u16 control_word);

// The files of a port that are still as `lift` wrote them, by their paths within the folder.
std::set<std::string> unedited_files(const std::filesystem::path& folder);

// Adds the loaded image and a CMakeLists.txt.
void add_project_files(Sources& sources, const Image& image, u16 control_word);

enum class EditedFiles { refuse, overwrite };

// Writes the files, and removes those of an earlier lift that are no longer needed. If that would lose a file that
// its user has edited or made, it throws Error before it changes anything.
void write_project(const std::filesystem::path& folder, const Sources& sources, EditedFiles edited);

// What is made from a binary derives from it, so a folder of such files gets a .gitignore when it is first used.
void make_private_folder(const std::filesystem::path& folder);

} // namespace podlift::lifter
