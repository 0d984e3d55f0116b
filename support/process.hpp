#pragma once

#include <functional>
#include <string>
#include <vector>

namespace podlift {

// A command is a program, looked up on PATH, and its arguments. No shell is involved.
using Command = std::vector<std::string>;

struct ProgramResult {
    int status = 0;     // A signal gives 128 plus its number.
    std::string output; // Standard output and standard error are interleaved.
};

// Throws Error if the program cannot be started.
ProgramResult run_program(const Command& command);

// Runs up to `jobs` commands at once, and calls `finished` with each one's index and result.
// An interruption stops them and all that they have started; see `throw_if_interrupted`.
void run_programs(const std::vector<Command>& commands, unsigned jobs,
                  const std::function<void(std::size_t, const ProgramResult&)>& finished);

// Splits an environment variable such as CXXFLAGS at white space, or `otherwise` if the variable is unset or empty.
Command words_of(const char* variable, const char* otherwise = "");

// Spells the command as one would type it in a POSIX shell.
std::string quote_command(const Command& command);

} // namespace podlift
