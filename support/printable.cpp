#include "support/printable.hpp"

#include <fmt/format.h>

#include <cctype>

#include "support/spelling.hpp"

namespace podlift {
namespace {

std::string with_controls_spelled(std::string_view text, std::string_view kept) {
    std::string shown;
    for (const char letter : text) {
        const u8 code = letter;
        // UTF-8 has a second set of control characters, from U+0080 to U+009F.
        const bool is_high_control = shown.ends_with('\xc2') && code >= 0x80 && code < 0xa0;
        if (is_high_control) shown.pop_back();
        const bool is_control = is_high_control || (std::iscntrl(code) != 0 && kept.find(letter) == kept.npos);
        shown += is_control ? fmt::format("\\x{:02x}", code) : std::string(1, letter);
    }
    return shown;
}

} // namespace

std::string printable(std::string_view text) { return with_controls_spelled(normalise_text(text), "\n\t"); }

std::string one_line(std::string_view text) { return with_controls_spelled(text, ""); }

} // namespace podlift
