#include "harness/report/table.hpp"

#include <algorithm>
#include <sstream>

namespace podlift::harness {
namespace {

std::size_t width_of(std::string_view cell) {
    std::size_t width = 0;
    bool in_colour_code = false;
    for (const char c : cell) {
        in_colour_code |= c == '\x1b';
        if (!in_colour_code && (c & 0xc0) != 0x80) ++width;
        in_colour_code &= c != 'm';
    }
    return width;
}

} // namespace

std::string table(const std::vector<Row>& rows, std::string_view alignment, std::string_view indent) {
    std::vector<std::size_t> widths(alignment.size());
    for (const Row& row : rows) {
        for (std::size_t i = 0; i < row.size(); ++i) widths.at(i) = std::max(widths[i], width_of(row[i]));
    }
    std::string text;
    for (const Row& row : rows) {
        std::string line(indent);
        for (std::size_t i = 0; i < row.size(); ++i) {
            const std::string padding(widths[i] - width_of(row[i]), ' ');
            line += (alignment[i] == 'r' ? padding + row[i] : row[i] + padding) + "  ";
        }
        text += line.substr(0, line.find_last_not_of(' ') + 1) + "\n";
    }
    return text;
}

std::string indented(std::string_view text, std::string_view indent) {
    std::istringstream lines{std::string(text)};
    std::string result;
    for (std::string line; std::getline(lines, line);) result += std::string(indent) + line + "\n";
    return result;
}

} // namespace podlift::harness
