#pragma once

#include <string>

#include "harness/report/document.hpp"
#include "support/types.hpp"

namespace podlift::cli {

// The program's name is kept as the user typed it, for commands that they can paste.
void set_program_name(const std::string& name);
const std::string& program_name();

// A message may have lines of its own, so a line break or a tab in a name can be spelled out only if the name is known.
void keep_on_one_line(const std::string& name);

// Progress is one line on standard error, which is rewritten in place. Only a terminal gets it.
void show_progress(const std::string& activity, u64 done, u64 total);
void clear_progress();

// All four show control characters as \xNN.
void print(const std::string& text);
void print(const harness::Document& report);
void warn(const std::string& message);
void print_error(const std::string& message);

// Makes a closed pipe a failed write like any other, so that the command still saves its files.
void survive_closed_pipes();

// Throws Error if anything that was printed could not be written.
void check_standard_output();

} // namespace podlift::cli
