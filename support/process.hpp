#pragma once

#include <functional>
#include <string>
#include <vector>

namespace podlift {

// A program, looked up on PATH, and its arguments. No shell is involved.
using Command = std::vector<std::string>;

struct ProgramResult {
    int status = 0;     // the exit status, or 128 plus the signal
    std::string output; // standard output and standard error, interleaved
};

// Throws Error if the program cannot be started.
ProgramResult run_program(const Command& command);

// Runs up to `jobs` commands at once, and calls `finished` with each one's index and result.
// An interruption stops them and all that they have started; see `throw_if_interrupted`.
void run_programs(const std::vector<Command>& commands, unsigned jobs,
                  const std::function<void(std::size_t, const ProgramResult&)>& finished);

// The command as one would type it in a POSIX shell.
std::string quote_command(const Command& command);

} // namespace podlift
