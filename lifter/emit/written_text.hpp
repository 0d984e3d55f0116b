#pragma once

#include <string>
#include <string_view>
#include <vector>

// Reads back what `lift` has written.
namespace podlift::lifter {

// A match of a regular expression, and then its groups.
using Groups = std::vector<std::string>;

// The first match in each line that has one. To save time, only lines that hold `hint` are searched.
std::vector<Groups> find_in_lines(const std::string& text, std::string_view hint, const std::string& pattern);

// The names, numbers and single marks of C++, without its comments, strings and characters.
std::vector<std::string> words_of_code(std::string_view code);

// The bytes for which `to_literal` put this between its quotes.
std::string from_literal(std::string_view inside);

} // namespace podlift::lifter
