#include "lifter/match/toml_editor.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "lifter/manifest/toml_text.hpp"

namespace podlift::lifter::match {
namespace {

constexpr const char* blanks = " \t";

} // namespace

TomlEditor::TomlEditor(const std::vector<std::string>& lines) {
    for (const std::string& line : lines) {
        line_starts_.push_back(text_.size());
        text_ += line + '\n';
    }
    root_ = toml::parse(text_);
}

// Columns count code points.
std::size_t TomlEditor::offset_of(toml::source_position position) const {
    std::size_t offset = line_starts_.at(position.line - 1);
    for (unsigned column = 1; column < position.column; ++column) {
        ++offset;
        while ((text_[offset] & 0xc0) == 0x80) ++offset;
    }
    return offset;
}

std::size_t TomlEditor::line_start(std::size_t offset) const {
    return std::ranges::upper_bound(line_starts_, offset)[-1];
}

bool TomlEditor::begins_line(std::size_t offset) const {
    return text_.find_first_not_of(blanks, line_start(offset)) == offset;
}

std::size_t TomlEditor::key_start(const toml::table& table, std::string_view key) const {
    return offset_of(table.find(key)->first.source().begin);
}

// A statement starts before any dotted names that lead up to the key.
std::size_t TomlEditor::statement_start(std::size_t key) const {
    std::size_t start = key;
    while (start > line_start(key) && text_[start - 1] != '{' && text_[start - 1] != ',') {
        --start;
        if (text_[start] == '"' || text_[start] == '\'') start = text_.rfind(text_[start], start - 1);
    }
    return text_.find_first_not_of(blanks, start);
}

std::size_t TomlEditor::end_of(const toml::node& value) const {
    std::size_t at = offset_of(value.source().begin);
    if (value.is_string()) return end_of_toml_string(text_, at);
    if (value.is_value()) return text_.find_first_of(" \t\n,]}#", at);
    for (int depth = 0;;) {
        const char letter = text_[at];
        at = letter == '"' || letter == '\'' ? end_of_toml_string(text_, at)
             : letter == '#'                 ? text_.find('\n', at)
                                             : at + 1;
        depth += (letter == '[' || letter == '{') - (letter == ']' || letter == '}');
        if (depth == 0) return at;
    }
}

void TomlEditor::set_value(const toml::node& value, const std::string& text) {
    edits_.push_back({offset_of(value.source().begin), end_of(value), text});
}

void TomlEditor::rename(const toml::table& table, std::string_view key, const std::string& new_key) {
    const std::size_t begin = key_start(table, key);
    const bool is_quoted = text_[begin] == '"' || text_[begin] == '\'';
    edits_.push_back({begin, is_quoted ? end_of_toml_string(text_, begin) : begin + key.size(), new_key});
}

void TomlEditor::add_beside(const toml::table& table, std::string_view neighbour, const std::string& assignment) {
    const std::size_t key = key_start(table, neighbour), start = statement_start(key);
    const std::size_t from = begins_line(start) ? line_start(start) : start;
    edits_.push_back({from, from, text_.substr(from, key - from) + assignment + (begins_line(start) ? "\n" : ", ")});
}

void TomlEditor::add_to(std::string_view name, const std::string& assignment) {
    const toml::table* table = root_[name].as_table();
    const auto insert = [&](std::size_t at, const std::string& text) { edits_.push_back({at, at, text}); };
    if (table == nullptr) return insert(text_.size(), fmt::format("\n[{}]\n{}\n", name, assignment));
    const std::size_t start = offset_of(table->source().begin);
    if (table->is_inline()) return insert(start + 1, fmt::format(" {}{}", assignment, table->empty() ? " " : ","));
    const std::size_t line = line_start(start), end = text_.find('\n', start);
    const std::string_view opening = std::string_view(text_).substr(line, text_.find_first_of("]=", line) - line);
    if (opening.find('[') == std::string_view::npos) return insert(line, fmt::format("{}.{}\n", name, assignment));
    if (opening.find('.') == std::string_view::npos) return insert(end + 1, assignment + "\n");
    insert(line, fmt::format("[{}]\n{}\n\n", name, assignment)); // only its sub-tables have headers
}

void TomlEditor::remove(const toml::table& table, std::string_view key) { take_out(table, key, Removal::erase); }

void TomlEditor::comment_out(const toml::table& table, std::string_view key) { take_out(table, key, Removal::comment); }

void TomlEditor::take_out(const toml::table& table, std::string_view key, Removal removal) {
    const toml::node* value = table.get(key);
    if (value == nullptr) return;
    if (value->is_array_of_tables() && !value->as_array()->front().as_table()->is_inline()) {
        for (const toml::node& item : *value->as_array()) {
            const std::size_t header = offset_of(item.source().begin);
            take_out_lines(line_start(header), text_.find("]]", header) + 2, removal);
            for (const auto& [name, inner] : *item.as_table()) take_out(*item.as_table(), name.str(), removal);
        }
        return;
    }
    const std::size_t start = statement_start(key_start(table, key));
    if (begins_line(start)) return take_out_lines(line_start(start), end_of(*value), removal);
    cut_with_comma(start, end_of(*value), false);
}

// A comment after the last line's value stays.
void TomlEditor::take_out_lines(std::size_t begin, std::size_t end, Removal removal) {
    if (removal == Removal::erase) {
        end = text_.find_first_not_of(blanks, end);
        return edits_.push_back({begin, end + (text_[end] == '\n'), ""});
    }
    for (std::size_t line = begin; line < end; line = text_.find('\n', line) + 1) edits_.push_back({line, line, "# "});
}

void TomlEditor::cut_with_comma(std::size_t begin, std::size_t end, bool may_leave_comma) {
    std::size_t next = text_.find_first_not_of(" \t\n", end);
    while (text_[next] == '#') next = text_.find_first_not_of(" \t\n", text_.find('\n', next));
    edits_.push_back({begin, end, "", text_[next] != ',' && !may_leave_comma});
    if (text_[next] == ',') edits_.push_back({next, text_.find_first_not_of(blanks, next + 1), ""});
}

void TomlEditor::remove_item(const toml::node& item) {
    cut_with_comma(offset_of(item.source().begin), end_of(item), true);
}

void TomlEditor::note(const toml::node& value, const std::string& comment) {
    const std::size_t line = line_start(offset_of(value.source().begin));
    edits_.push_back({line, line, toml_comment(comment)});
}

std::string TomlEditor::text() const {
    std::vector<Edit> edits = edits_;
    std::ranges::stable_sort(edits, {}, [](const Edit& edit) { return std::pair(edit.begin, edit.end); });
    std::string result;
    std::size_t copied = 0;
    for (const Edit& edit : edits) {
        if (edit.begin > copied) result.append(text_, copied, edit.begin - copied);
        if (const std::size_t last = result.find_last_not_of(blanks); edit.drops_comma && result[last] == ',')
            result.erase(last);
        result += edit.text;
        copied = std::max(copied, edit.end);
    }
    return result + text_.substr(copied);
}

} // namespace podlift::lifter::match
