#include "lifter/symbols/symbol_list.hpp"

#include <boost/algorithm/string/case_conv.hpp>
#include <boost/algorithm/string/trim.hpp>
#include <boost/tokenizer.hpp>

#include <algorithm>
#include <iterator>
#include <sstream>

#include "support/error.hpp"
#include "support/files.hpp"
#include "support/spelling.hpp"

namespace podlift::lifter {
namespace {

using Fields = std::vector<std::string>;

constexpr std::size_t max_list_size = std::size_t{64} << 20;

// Ghidra may put the address space in front, as in ram:00401000.
std::optional<Address> address_in(std::string_view text) {
    const auto value = parse_hex(text.substr(text.rfind(':') + 1));
    return value && *value >> 32 == 0 ? std::optional<Address>(*value) : std::nullopt;
}

// Ghidra escapes quotes and commas with a backslash, and leaves other backslashes alone.
Fields fields_of(std::string line, char separator) {
    for (std::size_t at = 0; (at = line.find('\\', at)) != std::string::npos; at += 2) {
        if (line[at + 1] != '"' && line[at + 1] != separator && line[at + 1] != '\\') line.insert(at, 1, '\\');
    }
    Fields fields;
    for (const std::string& field : boost::tokenizer(line, boost::escaped_list_separator<char>('\\', separator)))
        fields.push_back(boost::trim_copy(field));
    return fields;
}

struct Columns {
    char separator;
    std::size_t name, location, type;
};

std::optional<Columns> columns_in(const std::string& line) {
    for (const char separator : {',', ';', '\t'}) {
        const Fields headings = fields_of(boost::to_lower_copy(line), separator);
        const auto column = [&](std::initializer_list<std::string> names) -> std::size_t {
            return std::ranges::find_first_of(headings, names) - headings.begin();
        };
        const Columns columns{separator, column({"name", "label"}), column({"location", "address"}), column({"type"})};
        if (std::max(columns.name, columns.location) < headings.size()) return columns;
    }
    return std::nullopt;
}

// Assemblers put a dot into the names of local labels, and disassemblers have prefixes for them.
bool looks_local(std::string_view name) {
    return name.find('.') != name.npos || name.starts_with("loc_") || name.starts_with("LAB_");
}

class ListReader {
public:
    ListReader(const std::filesystem::path& path, const Image& image) : path_(path), image_(image) {}

    std::vector<Symbol> read() {
        std::string text = normalise_text(read_file(path_, max_list_size));
        std::ranges::replace(text, '\r', '\n');
        std::istringstream lines(text);
        std::optional<Columns> columns;
        for (std::string line; ++line_number_, std::getline(lines, line);) {
            if (columns && (std::ranges::count(line, '"') % 2 != 0) && line.find("\\\"") == std::string::npos)
                throw Error("{}:{}: a quote is not closed on this line", path_.string(), line_number_);
            if (columns) {
                read_row(fields_of(line, columns->separator), *columns);
            } else if (columns = columns_in(line); columns) {
                symbols_.clear();
            } else {
                read_words(line);
            }
        }
        if (symbols_.empty()) {
            throw Error(
                "{}: it has no symbol with an address in {}. It should be a CSV file with the columns Name and "
                "Location, a linker map, or lines of \"address name\"",
                path_.string(), image_.path.string());
        }
        return std::move(symbols_);
    }

private:
    void read_row(Fields fields, const Columns& columns) {
        fields.resize(std::max({fields.size(), columns.name + 1, columns.location + 1, columns.type + 1}));
        const std::string &location = fields[columns.location], type = boost::to_lower_copy(fields[columns.type]);
        if (location.empty() || location.starts_with("External") || boost::to_lower_copy(location) == "location")
            return;
        for (const char* other : {"param", "local", "class", "namespace", "instruction", "external", "variable"}) {
            if (type.find(other) != std::string::npos) return;
        }
        const auto address = address_in(location);
        if (!address) throw Error("{}:{}: '{}' is not an address in hex", path_.string(), line_number_, location);
        add(fields[columns.name], *address, type.find("data") != std::string::npos,
            type.find("label") != std::string::npos);
    }

    // Most lines of a map are not symbols, so one that is not understood is no error.
    void read_words(const std::string& line) {
        std::istringstream text(line.substr(0, line.find(" #")));
        Fields words{std::istream_iterator<std::string>(text), {}};
        if (words.size() < 2) return;
        std::string first = boost::trim_right_copy_if(words[0], [](char c) {
            return c == '+' || c == '*' || c == 's' || c == ':' || c == ',';
        }); // Watcom's marks
        const std::size_t colon = first.find(':');
        auto address = address_in(first);
        if (!address) return;
        if (colon == std::string::npos) {
            const bool is_from_nm = words.size() == 3 && words[1].size() == 1;
            if (words.size() == 2 || is_from_nm)
                add(words.back(), *address, is_from_nm && words[1].find_first_of("TtWw") == std::string::npos,
                    is_from_nm ? words[1] == "t" : looks_local(words.back()));
        } else if (words.size() >= 4 && words[2].size() == 8 && address_in(words[2])) {
            add(words[1], *address_in(words[2]), false); // Microsoft's, with the address as loaded
        } else if (const u64 section = parse_hex(first.substr(0, colon)).value_or(0);
                   words.size() == 2 && section - 1 < image_.sections.size()) {
            add(words[1], image_.sections[section - 1].address + *address, false);
        }
    }

    void add(const std::string& name, Address address, bool is_data, bool is_local = false) {
        if (!name.empty() && !image_.bytes_at(address).empty())
            symbols_.push_back({name, address, !is_data && image_.in_code_section(address), !is_local});
    }

    const std::filesystem::path& path_;
    const Image& image_;
    int line_number_ = 0;
    std::vector<Symbol> symbols_;
};

} // namespace

std::vector<Symbol> read_symbol_list(const std::filesystem::path& path, const Image& image) {
    return ListReader(path, image).read();
}

} // namespace podlift::lifter
