#pragma once

#include <string>

#include "support/types.hpp"

namespace podlift::cli {

// As the user typed it, for commands that they can paste.
void set_program_name(const std::string& name);
const std::string& program_name();

// Standard output is a terminal, and NO_COLOR is not set.
bool wants_colour();

// One line on standard error, rewritten in place, and only on a terminal.
void show_progress(const std::string& activity, u64 done, u64 total);
void clear_progress();

// These show control characters as \xNN, since names come from files that anyone may have written.
void print(const std::string& text);
void warn(const std::string& message);
void print_error(const std::string& message);

// Makes a closed pipe a failed write like any other, so that the command still saves its files.
void survive_closed_pipes();

// Throws Error if anything that was printed could not be written.
void check_standard_output();

} // namespace podlift::cli
