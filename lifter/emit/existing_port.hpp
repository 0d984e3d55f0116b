#pragma once

#include <filesystem>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "lifter/emit/project.hpp"

namespace podlift::lifter {

// A port that this podlift or an earlier one wrote, and that its user may have worked on since.
class ExistingPort {
public:
    struct Function {
        Address address;
        std::string name; // in the manifest or the binary
        std::string identifier;
    };

    // Throws Error if the folder holds no port, or its table of routines cannot be read.
    explicit ExistingPort(const std::filesystem::path& folder);

    const std::string& name() const { return name_; }
    const WrittenImage& image() const { return image_; }
    const std::vector<Function>& functions() const { return functions_; }

    // An edited file may hold a function that `lift` wrote as a stop or a stub for an import, where it now writes
    // something else. This takes such functions out, and gives the files that must then be written back.
    Sources drop_outdated_stops(const Sources& lifted_now);

    // With these a lift writes nothing that the user's files define, and takes none of their names.
    void leave_users_work_out(PortOptions& options) const;

    // Throws Error if the user's files would clash with the renewed ones, or use a name that those lack.
    void check_fit(const Sources& renewed) const;

    // What stays as it is: the user's routines and CMakeLists.txt, and other edited files that need no renewing.
    std::set<std::string> files_to_keep(const Sources& renewed) const;

    // The edited routines that `lift` wrote otherwise then than it does in `lifted_now`.
    std::vector<std::string> edited_from_other_text(const Sources& lifted_now) const;

private:
    bool was_written_as(const std::string& file, const std::string& text) const;
    void check_no_clash(const Sources& renewed) const;
    void check_no_name_is_lost(const Sources& renewed) const;

    std::filesystem::path folder_;
    Sources sources_;
    FileRecord record_;
    std::set<std::string> unedited_;
    std::string name_;
    WrittenImage image_;
    std::vector<Function> functions_;
    std::map<std::string, std::vector<std::string>> users_code_; // the words of edited routines and of the user's files
};

} // namespace podlift::lifter
