#pragma once

#include <string>
#include <string_view>

// Names come from files that anyone may have written, so a terminal is shown their control characters as \xNN.
namespace podlift {

// Line breaks and tabs are kept, and CRLF becomes LF.
std::string printable(std::string_view text);

// Line breaks and tabs are spelled out too.
std::string one_line(std::string_view text);

} // namespace podlift
