#pragma once

#include <toml++/toml.h>

#include <string>
#include <vector>

namespace podlift::lifter::match {

// Changes values of a TOML text, and leaves all else as it was written.
class TomlEditor {
public:
    // The lines must parse.
    explicit TomlEditor(const std::vector<std::string>& lines);

    const toml::table& root() const { return root_; }

    void set_value(const toml::node& value, const std::string& text);
    void rename(const toml::table& table, std::string_view key, const std::string& new_key);
    // Adds `key = value` next to a key that the table has.
    void add_beside(const toml::table& table, std::string_view neighbour, const std::string& assignment);
    // Adds it to a table of the root, which need not exist.
    void add_to(std::string_view table, const std::string& assignment);

    // These do nothing if the key is absent. In an inline table there is no room for a comment, so both remove it.
    void remove(const toml::table& table, std::string_view key);
    void comment_out(const toml::table& table, std::string_view key);
    void remove_item(const toml::node& item);

    // Puts a comment above the line where a value begins.
    void note(const toml::node& value, const std::string& comment);

    std::string text() const;

private:
    struct Edit {
        std::size_t begin = 0, end = 0;
        std::string text;
        bool drops_comma = false; // the one before it
    };
    enum class Removal { erase, comment };

    std::size_t offset_of(toml::source_position position) const;
    std::size_t line_start(std::size_t offset) const;
    std::size_t key_start(const toml::table& table, std::string_view key) const;
    std::size_t statement_start(std::size_t key) const;
    std::size_t end_of(const toml::node& value) const;
    bool begins_line(std::size_t offset) const;
    void take_out(const toml::table& table, std::string_view key, Removal removal);
    void take_out_lines(std::size_t begin, std::size_t end, Removal removal);
    void cut_with_comma(std::size_t begin, std::size_t end, bool may_leave_comma);

    std::string text_;
    std::vector<std::size_t> line_starts_;
    toml::table root_;
    std::vector<Edit> edits_;
};

} // namespace podlift::lifter::match
