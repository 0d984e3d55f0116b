#pragma once

#include "harness/subject/port/build.hpp"
#include "harness/subject/port/port_image.hpp"

namespace podlift::harness {

// A folder that `lift` wrote and its user may have edited, beside what `lift` would write now.
class UsersPort {
public:
    // Throws Error if the folder holds no port.
    UsersPort(const std::filesystem::path& folder, lifter::Sources lifted_now, const lifter::Image& binary,
              std::set<u16> likely_control_words);

    const lifter::Sources& sources() const { return sources_; }
    const UsersFolder& folder() const { return folder_; }
    // It is read when it is first needed, since that may take the compiler.
    const PortImage& image() const;

    // The port without its user's changes, as far as that can be known.
    lifter::Sources without_edits() const;

    // Why a program that uses the port would not build, if it would not. `built` must have all its files.
    std::optional<std::string> build_problem(const BuiltPort& built) const;
    // The place of a directive that gives the harness other code than a program gets, if there is one.
    std::optional<std::string> code_for_harness_only() const;

    const std::vector<std::string>& edited_cmake_files() const { return edited_cmake_files_; }
    bool has_other_library() const;

    // Gives the path by which messages name a file of the port.
    std::string path_of(const std::string& name) const;

private:
    std::string file_that_defines(const std::string& symbol, const BuiltPort& built,
                                  const std::filesystem::path& object) const;

    lifter::Sources sources_, lifted_now_;
    std::string name_;
    const lifter::Image& binary_;
    std::set<u16> likely_control_words_;
    UsersFolder folder_;
    std::vector<std::string> edited_cmake_files_;
    mutable std::optional<PortImage> image_;
};

} // namespace podlift::harness
