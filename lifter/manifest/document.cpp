#include "lifter/manifest/document.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <boost/algorithm/string/case_conv.hpp>
#include <cctype>
#include <sstream>

#include "lifter/manifest/toml_text.hpp"
#include "support/addresses.hpp"
#include "support/files.hpp"
#include "support/spelling.hpp"

namespace podlift::lifter {

namespace {

// For a line such as `address = 004D7120`, which is not TOML.
std::string address_hint(const std::string& line) {
    const std::string statement = line.substr(0, line.find('#'));
    const std::size_t equals = statement.find('=');
    const auto address = equals == std::string::npos ? std::nullopt : parse_hex_address(statement.substr(equals + 1));
    const bool is_toml = statement.find("0x") != std::string::npos;
    return address && !is_toml ? fmt::format("; if the value is hex, write {:#x}", *address) : "";
}

constexpr std::size_t max_manifest_size = std::size_t{16} << 20;
constexpr unsigned max_dots = 16;
constexpr u64 current_format = 1;

bool is_hex(std::string_view text) { return text.find_first_not_of("0123456789abcdef") == std::string_view::npos; }

// TOML has no 0X, and its parser recurses once for each part of a dotted key, without a limit.
void prepare_for_parser(std::string& text, const std::string& file) {
    const auto is_one_of = [](char letter, std::string_view set) { return set.find(letter) != std::string_view::npos; };
    unsigned dots = 0;
    for (std::size_t at = 0; at < text.size();) {
        const char letter = text[at];
        if (is_one_of(letter, "=,\n")) dots = 0;
        if (letter == '.' && ++dots > max_dots) {
            const auto line = 1 + std::ranges::count(std::string_view(text).substr(0, at), '\n');
            throw Error("{}:{}: a key is over the limit of {} dots", file, line, max_dots);
        }
        if (is_one_of(letter, "=,[ \t\n") && text.compare(at + 1, 2, "0X") == 0) text[at + 2] = 'x';
        at = is_one_of(letter, "\"'") ? end_of_toml_string(text, at) : letter == '#' ? text.find('\n', at) : at + 1;
    }
}

} // namespace

Document::Document(const std::filesystem::path& path) : file(path.string()) {
    std::string text = normalise_text(read_file(path, max_manifest_size));
    if (!text.ends_with('\n')) text += '\n';
    prepare_for_parser(text, file);
    std::istringstream stream(text);
    for (std::string line; std::getline(stream, line);) lines.push_back(line);
    try {
        table_ = toml::parse(text);
    } catch (const toml::parse_error& error) {
        const toml::source_position at = error.source().begin;
        const std::string hint = at.line - 1 < lines.size() ? address_hint(lines[at.line - 1]) : "";
        throw Error("{}:{}:{}: {}{}", file, at.line, at.column, error.description(), hint);
    }

    const auto format = root().find("format");
    if (format && format->number(1, UINT32_MAX) > current_format) {
        format->fail("format {} needs a newer podlift; this one reads format {}", format->number<u32>(),
                     current_format);
    }
}

std::string Field::place() const { return fmt::format("{}:{}", document_->file, line_); }

std::string Field::text() const {
    if (!is_text()) fail("'{}' must be text in quotes", key_);
    return node_->as_string()->get();
}

Script Field::script() const {
    // A line break straight after the opening quotes is not part of the text.
    const toml::source_region& source = node_->source();
    const std::string& opening = document_->lines.at(source.begin.line - 1);
    const bool starts_below =
        source.end.line > source.begin.line && (opening.ends_with("'''") || opening.ends_with("\"\"\""));
    return {text(), document_->file, static_cast<int>(source.begin.line) + (starts_below ? 1 : 0)};
}

std::string Field::hash() const {
    std::string hash = boost::to_lower_copy(text());
    const std::size_t dots = hash.find("...");
    const bool sound = dots == std::string::npos ? hash.size() == 64 && is_hex(hash)
                                                 : hash.size() > 3 && hash.size() <= 67 &&
                                                       is_hex(hash.substr(0, dots) + hash.substr(dots + 3));
    if (!sound) fail("'{}' must be 64 hex digits, or the first and last of them as head...tail", key_);
    return hash;
}

Bytes Field::hex_bytes() const {
    const auto bytes = parse_hex_bytes(text());
    if (!bytes || bytes->empty()) fail("'{}' must be hex bytes such as \"74 05\"", key());
    return *bytes;
}

double Field::percent() const {
    const auto value = node_->value<double>();
    if (!value || !(*value >= 0 && *value <= 100)) fail("'{}' must be a percentage, from 0 to 100", key_);
    return *value;
}

double Field::real() const {
    const auto value = node_->value<double>();
    if (!value) fail("'{}' must be a number", key_);
    return *value;
}

bool Field::truth() const {
    if (!node_->is_boolean()) fail("'{}' must be true or false, without quotes", key_);
    return node_->as_boolean()->get();
}

u64 Field::number(u64 lowest, u64 highest) const {
    std::optional<u64> value;
    if (const auto* integer = node_->as_integer(); integer != nullptr && integer->get() >= 0) value = integer->get();
    if (is_text() && has_hex_prefix(text())) value = parse_hex(text());
    if (!value || *value < lowest || *value > highest) {
        fail("'{}' must be an integer from {} to {:#x}", key_, lowest, highest);
    }
    return *value;
}

u32 Field::dword() const {
    const auto* integer = node_->as_integer();
    const bool negative = integer != nullptr && integer->get() < 0 && integer->get() >= INT32_MIN;
    return negative ? static_cast<u32>(integer->get()) : number<u32>();
}

Address Field::address() const { return is_text() ? parse_address(text()) : number<Address>(); }

Address Field::key_as_address() const { return parse_address(key_); }

Address Field::parse_address(const std::string& text) const {
    if (const auto global = document_->globals.find(text); global != document_->globals.end()) return global->second;
    if (const auto address = parse_hex_address(text)) return *address;
    if (has_hex_prefix(text)) fail("'{}' is not a 32-bit address", text);
    if (!text.empty() && text.find_first_not_of("0123456789") == std::string::npos)
        fail("'{0}' could be decimal or hex; write 0x{0} for hex, or leave out the quotes for decimal", text);
    std::vector<std::string> names;
    for (const auto& [name, address] : document_->globals) names.push_back(name);
    fail("'{}' is neither an address such as 0x401000 nor a global{}", text, nearest_hint(text, names));
}

Location Field::location() const {
    const auto location = parse_location(text());
    if (!location) fail("'{}' is neither a register such as eax or dl, nor a stack argument such as stack0", text());
    return *location;
}

std::vector<Field> Field::items() const {
    if (!node_->is_array()) fail("'{}' must be a list in square brackets", key_);
    std::vector<Field> items;
    for (const toml::node& item : *node_->as_array()) {
        items.emplace_back(*document_, item, key_, item.source().begin.line);
    }
    return items;
}

const toml::table& Field::table() const {
    if (!node_->is_table()) fail("'{}' must be a table", key_);
    return *node_->as_table();
}

std::vector<Field> Field::entries() const {
    std::multimap<toml::source_position, Field> by_position;
    for (const auto& [key, value] : table()) by_position.emplace(key.source().begin, require(key.str()));
    std::vector<Field> entries;
    for (const auto& [position, field] : by_position) entries.push_back(field);
    return entries;
}

void Field::read(std::initializer_list<KeyReader> readers) const {
    std::vector<std::string> known;
    for (const KeyReader& reader : readers) known.emplace_back(reader.first);
    for (const Field& entry : entries()) {
        if (std::ranges::find(known, entry.key()) != known.end()) continue;
        entry.fail("unknown key '{}'{}", entry.key(), nearest_hint(entry.key(), known));
    }
    for (const auto& [key, reader] : readers) {
        if (const auto field = find(key)) reader(*field);
    }
}

std::optional<Field> Field::find(std::string_view key) const {
    const auto found = table().find(key);
    if (found == table().end()) return std::nullopt;
    return Field(*document_, found->second, std::string(key), static_cast<int>(found->first.source().begin.line));
}

Field Field::require(std::string_view key) const {
    const auto field = find(key);
    if (!field) fail("'{}' needs the key '{}'", key_, key);
    return *field;
}

} // namespace podlift::lifter
