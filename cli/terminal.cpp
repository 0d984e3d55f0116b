#include "cli/terminal.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>

namespace podlift::cli {
namespace {

std::string typed_name;
bool shows_progress = false;
volatile std::sig_atomic_t has_been_interrupted = 0;

} // namespace

void set_program_name(const std::string& name) { typed_name = name; }
const std::string& program_name() { return typed_name; }

bool wants_colour() {
    const char* const no_colour = std::getenv("NO_COLOR");
    return isatty(STDOUT_FILENO) != 0 && (no_colour == nullptr || *no_colour == '\0');
}

void show_progress(const std::string& activity, u64 done, u64 total) {
    if (isatty(STDERR_FILENO) == 0) return;
    const bool is_open_ended = total >> 48 != 0;
    fmt::print(stderr, "\r{:.50}: {}{}\x1b[K", activity, done, is_open_ended ? "" : fmt::format(" of {}", total));
    shows_progress = true;
}

void clear_progress() {
    if (shows_progress) std::fputs("\r\x1b[K", stderr);
    shows_progress = false;
}

void print(const std::string& text) {
    clear_progress();
    fmt::print("{}", text);
    std::fflush(stdout);
}

void warn(const std::string& message) {
    clear_progress();
    fmt::print(stderr, "podlift: warning: {}\n", message);
}

void catch_interrupt() {
    struct sigaction action{};
    action.sa_handler = [](int) { has_been_interrupted = 1; };
    action.sa_flags = static_cast<int>(SA_RESETHAND | SA_RESTART);
    sigaction(SIGINT, &action, nullptr);
}

bool is_interrupted() { return has_been_interrupted != 0; }

} // namespace podlift::cli
