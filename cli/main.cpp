#include <fmt/format.h>

#include <algorithm>
#include <cstdio>

#include "cli/command.hpp"
#include "cli/terminal.hpp"

namespace podlift::cli {
namespace {

std::string overview(const std::vector<CommandSpec>& commands) {
    std::string text =
        "podlift lifts routines of a 32-bit x86 binary into C++, and tests that C++ bit for bit.\n\n"
        "Usage: podlift COMMAND BINARY [options]\n\n";
    for (const CommandSpec& command : commands) text += fmt::format("  {:<9} {}\n", command.name, command.summary);
    return text +
           "\n`podlift COMMAND --help` gives a command's options and an example; `podlift --version` the version.\n";
}

Status run(std::vector<std::string> words) {
    const std::vector<CommandSpec> commands{
        init_command(),     lift_command(),    fuzz_command(),   bisect_command(),  merge_command(),
        run_case_command(), inspect_command(), mutate_command(), depends_command(), export_command(),
        replay_command(),   match_command(),   cycles_command(), bench_command(),   selftest_command(),
    };
    if (words.empty()) return fmt::print(stderr, "{}", overview(commands)), Status::usage;
    const std::string name = words.front();
    if (name == "--help" || name == "-h" || name == "help")
        return fmt::print("{}", overview(commands)), Status::success;
    if (name == "--version") return fmt::print("podlift {}\n", PODLIFT_VERSION), Status::success;

    const auto command = std::ranges::find(commands, name, &CommandSpec::name);
    if (command == commands.end()) throw Error("'{}' is not a command; see `podlift --help`", name);
    words.erase(words.begin());
    return run_command(*command, words);
}

} // namespace
} // namespace podlift::cli

int main(int count, char** words) {
    try {
        podlift::cli::set_program_name(words[0]);
        return static_cast<int>(podlift::cli::run({words + 1, words + count}));
    } catch (const std::exception& error) {
        podlift::cli::clear_progress();
        std::fprintf(stderr, "podlift: %s\n", error.what());
        return static_cast<int>(podlift::cli::Status::usage);
    }
}
