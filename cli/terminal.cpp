#include "cli/terminal.hpp"

#include <fmt/format.h>
#include <unistd.h>
#include <boost/algorithm/string/replace.hpp>

#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <set>

#include "support/error.hpp"
#include "support/printable.hpp"

namespace podlift::cli {
namespace {

std::string typed_name;
std::set<std::string> broken_names; // Each of these has a line break or a tab.
bool shows_progress = false;
int output_error = 0; // The first failed write leaves its errno here.

// Standard output gets colour if it is a terminal, and NO_COLOR is not set.
bool wants_colour() {
    const char* const no_colour = std::getenv("NO_COLOR");
    return isatty(STDOUT_FILENO) != 0 && (no_colour == nullptr || *no_colour == '\0');
}

std::string with_names_on_one_line(std::string text) {
    for (const std::string& name : broken_names) boost::replace_all(text, name, one_line(name));
    return text;
}

void write_out(const std::string& text) {
    clear_progress();
    const bool is_written = std::fputs(text.c_str(), stdout) >= 0 && std::fflush(stdout) == 0;
    if (!is_written && output_error == 0) output_error = errno;
}

} // namespace

void set_program_name(const std::string& name) { typed_name = name; }
const std::string& program_name() { return typed_name; }

void keep_on_one_line(const std::string& name) {
    // A name of only white space would be found all over a report.
    const bool is_only_space = name.find_first_not_of(" \n\t") == name.npos;
    if (name.find_first_of("\n\t") != name.npos && !is_only_space) broken_names.insert(name);
}

void show_progress(const std::string& activity, u64 done, u64 total) {
    if (isatty(STDERR_FILENO) == 0) return;
    const bool is_open_ended = total >> 48 != 0;
    const std::string line = fmt::format("\r{:.50}: {}{}\x1b[K", one_line(activity.substr(0, activity.find('\n'))),
                                         done, is_open_ended ? "" : fmt::format(" of {}", total));
    std::fputs(line.c_str(), stderr);
    shows_progress = true;
}

void clear_progress() {
    if (shows_progress) std::fputs("\r\x1b[K", stderr);
    shows_progress = false;
}

void print(const std::string& text) { write_out(printable(with_names_on_one_line(text))); }

void print(const harness::Document& report) { write_out(as_text(report, wants_colour())); }

void warn(const std::string& message) { print_error("warning: " + message); }

void print_error(const std::string& message) {
    clear_progress();
    std::fprintf(stderr, "podlift: %s\n", printable(with_names_on_one_line(message)).c_str());
}

// Compilers would inherit SIG_IGN, but not a handler.
void survive_closed_pipes() {
    std::signal(SIGPIPE, [](int) {});
}

void check_standard_output() {
    if (output_error != 0) throw Error("standard output: cannot write: {}", std::strerror(output_error));
}

} // namespace podlift::cli
