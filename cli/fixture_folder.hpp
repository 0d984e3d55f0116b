#pragma once

#include "cli/command.hpp"
#include "harness/tools/fixtures/export.hpp"

namespace podlift::cli {

// The folder that `export` and `record` write, with a fixture for each routine.
class FixtureFolder {
public:
    // A recording cannot be made again without its snapshot, so it gives way only to one of the same `snapshot`.
    FixtureFolder(const Arguments& arguments, std::optional<std::string> snapshot);

    // Throws Error, unless --force is given, if a routine's file is not one that this command would make again.
    void check(const std::vector<const harness::ListedRoutine*>& routines) const;

    // Gives the fixture's path.
    std::filesystem::path write(const harness::ListedRoutine& routine, const harness::Exported& fixture) const;

private:
    std::filesystem::path path_of(const harness::ListedRoutine& routine) const;
    bool can_be_made_again(const std::string& text, const std::string& routine) const;

    std::filesystem::path folder_;
    bool is_forced_;
    std::optional<std::string> snapshot_;
};

} // namespace podlift::cli
