#pragma once

#include <filesystem>
#include <string>

#include "cli/command.hpp"
#include "lifter/manifest/manifest.hpp"

// A command makes these checks on its files before it starts its work.
namespace podlift::cli {

// Protects all that the command reads. Throws Error for an output that is one of those files, that is also another
// output, or that cannot be written.
void check_files(const CommandSpec& command, const Arguments& arguments);

// `check_files` protects the hand ports too, but `merge` learns of --hand only from its shards.
void protect_hand_ports(const Arguments& arguments, const lifter::Manifest& manifest);

// Reserves a file that a command names itself, such as one in its folder. `what` names it in a refusal.
// Throws Error if it is also another output.
void reserve_output(const std::filesystem::path& path, const std::string& what);

// In `--json shard-*.json`, the shell makes the first of the inputs the output.
// Throws Error if a report would replace a file whose text `is_input` knows, and calls that file `what`.
void check_reports_spare(const Arguments& arguments, const std::string& what, bool (*is_input)(const std::string&));

} // namespace podlift::cli
