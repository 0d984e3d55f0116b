#include <fmt/format.h>

#include <algorithm>
#include <cstdio>

#include "cli/command.hpp"
#include "cli/terminal.hpp"
#include "support/interrupt.hpp"

namespace podlift::cli {
namespace {

struct CommandGroup {
    const char* heading;
    std::vector<CommandSpec> commands;
};

std::string overview(const std::vector<CommandGroup>& groups) {
    std::string text =
        "podlift lifts routines of a 32-bit x86 binary into C++, and tests that C++ bit for bit.\n\n"
        "Usage: podlift COMMAND BINARY [options]\n";
    for (const auto& [heading, commands] : groups) {
        text += fmt::format("\n{}\n", heading);
        for (const CommandSpec& command : commands) text += fmt::format("  {:<9} {}\n", command.name, command.summary);
    }
    return text +
           "\n`podlift COMMAND --help` gives a command's options and an example; `podlift --version` the version.\n";
}

Status run(const std::vector<std::string>& words) {
    const std::vector<CommandGroup> groups{
        {"The main three:", {lift_command(), fuzz_command(), bisect_command()}},
        {"Writing the manifest:", {init_command(), inspect_command(), run_case_command(), match_command()}},
        {"Working on a port:", {skeleton_command(), upgrade_command(), export_command(), replay_command()}},
        {"Better cases:", {record_command(), mutate_command(), depends_command(), merge_command()}},
        {"Measuring:", {bench_command(), cycles_command(), selftest_command()}},
    };
    if (words.empty()) {
        std::fputs(overview(groups).c_str(), stderr);
        return Status::usage;
    }
    const std::string& name = words.front();
    if (name == "--help" || name == "-h" || name == "help" || name == "--version") {
        print(name == "--version" ? fmt::format("podlift {}\n", PODLIFT_VERSION) : overview(groups));
        return Status::success;
    }

    for (const CommandGroup& group : groups) {
        const auto command = std::ranges::find(group.commands, name, &CommandSpec::name);
        if (command != group.commands.end()) return run_command(*command, {words.begin() + 1, words.end()});
    }
    throw Error("'{}' is not a command; see `podlift --help`", name);
}

Status run_and_report(const std::vector<std::string>& words) {
    try {
        const Status status = run(words);
        if (must_unwind()) throw Interrupted();
        check_standard_output();
        return status;
    } catch (const std::exception& error) {
        // An interruption is the cause of whatever fails after it.
        print_error(must_unwind() ? "interrupted" : error.what());
        return is_interrupted() ? Status::interrupted : Status::usage;
    }
}

} // namespace
} // namespace podlift::cli

int main(int count, char** words) {
    podlift::catch_interrupts();
    podlift::cli::survive_closed_pipes();
    podlift::cli::set_program_name(words[0]);
    return static_cast<int>(podlift::cli::run_and_report({words + 1, words + count}));
}
