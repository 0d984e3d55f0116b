#pragma once

#include <string>

#include "lifter/support/types.hpp"

namespace podlift::cli {

// As the user typed it, for commands that they can paste.
void set_program_name(const std::string& name);
const std::string& program_name();

// Standard output is a terminal, and NO_COLOR is not set.
bool wants_colour();

// One line on standard error, rewritten in place, and only on a terminal.
void show_progress(const std::string& activity, u64 done, u64 total);
void clear_progress();

void print(const std::string& text);
void warn(const std::string& message);

// After this, the first Ctrl-C only sets `is_interrupted`.
void catch_interrupt();
bool is_interrupted();

} // namespace podlift::cli
