#include "lifter/manifest/document.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <sstream>

#include "lifter/support/files.hpp"
#include "lifter/support/spelling.hpp"

namespace podlift::lifter {

namespace {

constexpr std::size_t max_manifest_size = std::size_t{16} << 20;
constexpr std::ptrdiff_t max_dots = 10'000;
constexpr u64 current_format = 1;

bool has_hex_prefix(std::string_view text) { return text.starts_with("0x") || text.starts_with("0X"); }

bool is_hex(std::string_view text) { return text.find_first_not_of("0123456789abcdef") == std::string_view::npos; }

// TOML has no 0X. Returns whether the line had one.
bool lower_hex_prefixes(std::string& line) {
    const bool found = line.find("0X") != std::string::npos;
    for (auto at = line.find("0X"); at != std::string::npos; at = line.find("0X", at)) line[at + 1] = 'x';
    return found;
}

} // namespace

Document::Document(const std::filesystem::path& path) : file(path.string()) {
    std::istringstream text(normalise_text(read_file(path, max_manifest_size)));
    for (std::string line; std::getline(text, line);) {
        lines.push_back(line);
        // The TOML parser recurses once for each part of a dotted key.
        if (std::ranges::count(line, '.') > max_dots) {
            throw Error("{}:{}: the line is over the limit of {} dots", file, lines.size(), max_dots);
        }
    }
    parse();
    const auto format = root().find("format");
    if (format && format->number(1, UINT32_MAX) > current_format) {
        format->fail("format {} needs a newer podlift; this one reads format {}", format->number<u32>(),
                     current_format);
    }
}

void Document::parse() {
    for (;;) {
        try {
            table_ = toml::parse(fmt::format("{}\n", fmt::join(lines, "\n")));
            return;
        } catch (const toml::parse_error& error) {
            const toml::source_position at = error.source().begin;
            if (at.line - 1 < lines.size() && lower_hex_prefixes(lines[at.line - 1])) continue;
            throw Error("{}:{}:{}: {}", file, at.line, at.column, error.description());
        }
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
    std::string hash = text();
    std::ranges::transform(hash, hash.begin(), [](u8 letter) { return std::tolower(letter); });
    const std::size_t dots = hash.find("...");
    const bool sound = dots == std::string::npos ? hash.size() == 64 && is_hex(hash)
                                                 : hash.size() > 3 && hash.size() <= 67 &&
                                                       is_hex(hash.substr(0, dots) + hash.substr(dots + 3));
    if (!sound) fail("'{}' must be 64 hex digits, or the first and last of them as head...tail", key_);
    return hash;
}

double Field::percent() const {
    const auto value = node_->value<double>();
    if (!value || !(*value >= 0 && *value <= 100)) fail("'{}' must be a percentage, from 0 to 100", key_);
    return *value;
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
    if (has_hex_prefix(text)) {
        const auto value = parse_hex(text);
        if (!value || *value > UINT32_MAX) fail("'{}' is not a 32-bit address", text);
        return static_cast<Address>(*value);
    }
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

std::vector<Field> Field::entries() const {
    if (!node_->is_table()) fail("'{}' must be a table", key_);
    std::multimap<toml::source_position, Field> by_position;
    for (const auto& [key, value] : *node_->as_table()) {
        const toml::source_position at = key.source().begin;
        by_position.emplace(at, Field(*document_, value, std::string(key.str()), static_cast<int>(at.line)));
    }
    std::vector<Field> entries;
    entries.reserve(by_position.size());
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
    for (const Field& entry : entries()) {
        if (entry.key() == key) return entry;
    }
    return std::nullopt;
}

Field Field::require(std::string_view key) const {
    const auto field = find(key);
    if (!field) fail("'{}' needs the key '{}'", key_, key);
    return *field;
}

} // namespace podlift::lifter
