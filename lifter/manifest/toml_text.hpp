#pragma once

#include <string>
#include <string_view>

// Strings in the text of a TOML file.
namespace podlift::lifter {

// Just past the string whose opening quote is at `offset`. One that is not closed ends with its line, or the text.
std::size_t end_of_toml_string(std::string_view text, std::size_t offset);

// TOML must be UTF-8, so bytes that are not are left out.
std::string to_utf8(std::string_view text);

// Puts a key or a value in quotes.
std::string toml_string(std::string_view text);

// Puts a key in quotes only if it needs them.
std::string toml_key(std::string_view text);

// Makes the text a comment of one line.
std::string toml_comment(std::string_view text);

} // namespace podlift::lifter
