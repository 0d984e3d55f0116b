#include "lifter/emit/listing.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <sstream>

namespace podlift::lifter {
namespace {

constexpr std::size_t indent_width = 4;

// A few long lines do not push all the comments aside.
std::size_t column_for(std::vector<std::size_t> widths, std::size_t least) {
    constexpr std::size_t slack = 12;
    if (widths.empty()) return least;
    std::ranges::sort(widths);
    const std::size_t usual = std::max(widths[(widths.size() - 1) * 9 / 10], least);
    return std::max(*std::prev(std::ranges::upper_bound(widths, usual + slack)), least);
}

} // namespace

void Listing::add_line(int depth, const std::string& code, const Comment& comment) {
    lines_.push_back(
        {std::string(indent_width * depth, ' ') + code.substr(0, code.find_last_not_of(' ') + 1), comment});
}

void Listing::add(const std::string& code, const Comment& comment) {
    std::istringstream lines(code);
    bool is_first = true;
    for (std::string line; std::getline(lines, line); is_first = false)
        add_line(depth_, line, is_first ? comment : Comment());
}

void Listing::open(const std::string& code, const Comment& comment) { add_line(depth_++, code, comment); }

void Listing::close(const std::string& code, const Comment& comment) {
    add_line(--depth_, code, comment);
    if (code.ends_with('{')) ++depth_;
}

void Listing::add_case(const std::string& label, const Comment& comment) { add_line(depth_ - 1, label, comment); }

void Listing::add_label(Address address, bool is_before_brace) {
    add_line(depth_ - 1, fmt::format("loc_{:x}:{}", address, is_before_brace ? ";" : ""), {});
    lines_.back().label = address;
}

std::string Listing::text(const std::set<Address>& used_labels) const {
    constexpr std::size_t least_code_width = 48;
    std::vector<std::size_t> code_widths, disassembly_widths;
    for (const Line& line : lines_) {
        if (!line.comment.disassembly.empty()) code_widths.push_back(line.code.size());
        if (!line.comment.note.empty()) disassembly_widths.push_back(line.comment.disassembly.size());
    }
    const std::size_t code_width = column_for(code_widths, least_code_width);
    const std::size_t disassembly_width = column_for(disassembly_widths, 0);

    std::string text;
    for (const auto& [code, comment, label] : lines_) {
        if (label && !used_labels.contains(*label)) continue;
        if (comment.disassembly.empty()) {
            text += code + "\n";
        } else if (comment.note.empty()) {
            text += fmt::format("{:<{}} // {}\n", code, code_width, comment.disassembly);
        } else {
            text += fmt::format("{:<{}} // {:<{}}  {}\n", code, code_width, comment.disassembly, disassembly_width,
                                comment.note);
        }
    }
    return text;
}

} // namespace podlift::lifter
