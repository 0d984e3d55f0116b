#include "cli/terminal.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <cctype>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string_view>

#include "support/error.hpp"
#include "support/spelling.hpp"

namespace podlift::cli {
namespace {

std::string typed_name;
bool shows_progress = false;
int output_error = 0; // the errno of the first failed write

// The length of a verdict in colour at the start of the text, or 0. Reports use no other control sequence.
std::size_t coloured_verdict_length(std::string_view text) {
    for (const char* verdict : {"32mmatch", "31mmismatch", "33minconclusive", "35merror", "90mskipped"}) {
        const std::string coloured = fmt::format("\x1b[{}\x1b[0m", verdict);
        if (text.starts_with(coloured)) return coloured.size();
    }
    return 0;
}

// UTF-8 has a second set of control characters, from U+0080 to U+009F.
bool starts_with_high_control(std::string_view text) {
    return text.size() >= 2 && text[0] == '\xc2' && static_cast<u8>(text[1]) >= 0x80 && static_cast<u8>(text[1]) < 0xa0;
}

std::string printable(const std::string& raw, bool keeps_colour = false) {
    const std::string text = normalise_text(raw);
    std::string shown;
    for (std::string_view rest = text; !rest.empty();) {
        const u8 first = rest[0];
        std::size_t length = keeps_colour && first == '\x1b' ? coloured_verdict_length(rest) : 0;
        if (length > 0) {
            shown += rest.substr(0, length);
        } else if (starts_with_high_control(rest)) {
            length = 2;
            shown += fmt::format("\\x{:02x}", static_cast<u8>(rest[1]));
        } else {
            length = 1;
            const bool is_control = std::iscntrl(first) != 0 && first != '\n' && first != '\t';
            shown += is_control ? fmt::format("\\x{:02x}", first) : std::string(1, rest[0]);
        }
        rest.remove_prefix(length);
    }
    return shown;
}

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
    const std::string line = fmt::format("\r{:.50}: {}{}\x1b[K", printable(activity.substr(0, activity.find('\n'))),
                                         done, is_open_ended ? "" : fmt::format(" of {}", total));
    std::fputs(line.c_str(), stderr);
    shows_progress = true;
}

void clear_progress() {
    if (shows_progress) std::fputs("\r\x1b[K", stderr);
    shows_progress = false;
}

void print(const std::string& text) {
    clear_progress();
    const bool is_written =
        std::fputs(printable(text, wants_colour()).c_str(), stdout) >= 0 && std::fflush(stdout) == 0;
    if (!is_written && output_error == 0) output_error = errno;
}

void warn(const std::string& message) { print_error("warning: " + message); }

void print_error(const std::string& message) {
    clear_progress();
    std::fprintf(stderr, "podlift: %s\n", printable(message).c_str());
}

// Compilers would inherit SIG_IGN, but not a handler.
void survive_closed_pipes() {
    std::signal(SIGPIPE, [](int) {});
}

void check_standard_output() {
    if (output_error != 0) throw Error("standard output: cannot write: {}", std::strerror(output_error));
}

} // namespace podlift::cli
