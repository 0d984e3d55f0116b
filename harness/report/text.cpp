#include <fmt/color.h>

#include <algorithm>
#include <sstream>

#include "harness/report/document.hpp"
#include "support/printable.hpp"

namespace podlift::harness {
namespace {

std::size_t width_of(const Text& cell) {
    const auto starts_a_utf8_letter = [](char byte) { return (byte & 0xc0) != 0x80; };
    return std::ranges::count_if(one_line(cell.words), starts_a_utf8_letter);
}

std::string shown(const Text& text, bool has_colour) {
    using enum fmt::terminal_color;
    constexpr fmt::terminal_color colours[] = {white, green, yellow, magenta, red, bright_black};
    if (!has_colour || text.tone == Tone::plain) return one_line(text.words);
    return fmt::format(fg(colours[static_cast<int>(text.tone)]), "{}", one_line(text.words));
}

struct TextWriter {
    std::string operator()(const Paragraph& paragraph) const {
        std::istringstream lines(printable(paragraph.text.words));
        std::string text;
        for (std::string line; std::getline(lines, line);) text += indent + line + "\n";
        return text;
    }

    std::string operator()(const Heading& heading) const {
        const std::string verdict = heading.verdict.words.empty() ? "" : ": " + shown(heading.verdict, has_colour);
        return indent + one_line(heading.words) + verdict + "\n";
    }

    std::string operator()(const Code& code) const {
        std::string text;
        for (const Text& line : code.lines) text += indent + printable(line.words) + "\n";
        return text;
    }

    std::string operator()(const Table& whole) const {
        std::vector<Row> rows = whole.rows;
        rows.resize(std::min(rows.size(), whole.max_rows_in_text));
        const std::size_t rest = whole.rows.size() - rows.size();
        if (!whole.header.empty()) rows.insert(rows.begin(), whole.header);
        return table(rows, whole.alignment, indent, has_colour) +
               (rest == 0 ? "" : fmt::format("{}and {} more, which --json lists\n", indent, rest));
    }

    std::string operator()(const Pictures&) const { return ""; }
    std::string operator()(const Gap&) const { return "\n"; }

    std::string operator()(const Document& document) const {
        if (document.role == Document::Role::page_only) return "";
        const TextWriter inner{has_colour, document.role == Document::Role::indented ? indent + "  " : indent};
        std::string text;
        for (const Document::Part& part : document.parts) text += std::visit(inner, part);
        return text;
    }

    bool has_colour = false;
    std::string indent;
};

} // namespace

std::string table(const std::vector<Row>& rows, std::string_view alignment, std::string_view indent, bool has_colour) {
    std::vector<std::size_t> widths(alignment.size());
    for (const Row& row : rows) {
        for (std::size_t i = 0; i < row.size(); ++i) widths.at(i) = std::max(widths[i], width_of(row[i]));
    }
    std::string text;
    for (const Row& row : rows) {
        std::string line(indent);
        for (std::size_t i = 0; i < row.size(); ++i) {
            const std::string cell = shown(row[i], has_colour), padding(widths[i] - width_of(row[i]), ' ');
            line += (alignment[i] == 'r' ? padding + cell : cell + padding) + "  ";
        }
        text += line.substr(0, line.find_last_not_of(' ') + 1) + "\n";
    }
    return text;
}

std::string as_text(const Document& document, bool has_colour) { return TextWriter{has_colour}(document); }

} // namespace podlift::harness
