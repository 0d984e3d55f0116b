#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace podlift::harness {

using Row = std::vector<std::string>;

// Columns as wide as their contents. `alignment` has an l or an r for each. Colour codes take no room.
std::string table(const std::vector<Row>& rows, std::string_view alignment, std::string_view indent = "");

// Puts `indent` before every line, and ends the last one.
std::string indented(std::string_view text, std::string_view indent);

} // namespace podlift::harness
