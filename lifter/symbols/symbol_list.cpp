#include "lifter/symbols/symbol_list.hpp"

#include <fmt/ranges.h>
#include <boost/algorithm/string/case_conv.hpp>
#include <boost/algorithm/string/replace.hpp>
#include <boost/algorithm/string/trim.hpp>
#include <boost/tokenizer.hpp>

#include <algorithm>
#include <cctype>
#include <iterator>
#include <map>
#include <span>
#include <sstream>

#include "lifter/manifest/toml_text.hpp"
#include "support/addresses.hpp"
#include "support/error.hpp"
#include "support/files.hpp"
#include "support/spelling.hpp"

namespace podlift::lifter {
namespace {

using Fields = std::vector<std::string>;

constexpr std::size_t max_list_size = std::size_t{64} << 20;

// Addresses in a list are always hex. Ghidra and IDA may put a name in front, as in ram:00401000.
std::optional<Address> address_in(std::string_view text) {
    text.remove_prefix(text.rfind(':') + 1);
    if (text.ends_with('h') || text.ends_with('H')) text.remove_suffix(1);
    return address_from_hex(text);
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
        const Columns columns{separator, column({"name", "label", "function name"}),
                              column({"location", "address", "start"}), column({"type"})};
        if (std::max(columns.name, columns.location) < headings.size()) return columns;
    }
    return std::nullopt;
}

// Assemblers put a dot into the names of local labels, and disassemblers have prefixes for them.
bool looks_local(std::string_view name) {
    return name.find('.') != name.npos || name.starts_with("loc_") || name.starts_with("LAB_");
}

Fields words_of(const std::string& text) {
    std::istringstream stream(text);
    return {std::istream_iterator<std::string>(stream), {}};
}

std::string without_comment(const std::string& line) {
    const std::string spaced = ' ' + boost::replace_all_copy(line, "\t", " ");
    return boost::trim_copy(spaced.substr(0, std::min({spaced.find(" #"), spaced.find(" ;"), spaced.find(" //")})));
}

// A name has spaces only if a linker has spelled it out as C++ does. Other lines of a map assign to symbols.
bool is_name(const std::string& text) {
    const bool is_spelled_out = text.find('(') != text.npos || text.find(" for ") != text.npos;
    const bool is_script = text.find(" = ") != text.npos || text.starts_with("0x");
    return !text.empty() && !is_script && (text.find(' ') == text.npos || is_spelled_out);
}

// The maps of lld have no marks, but put each kind of name into a column of its own.
struct LldColumns {
    std::size_t symbol;
    bool is_relative; // as lld-link's addresses are
};

std::optional<LldColumns> lld_columns_in(const std::string& line) {
    const Fields words = words_of(line);
    if (words.size() < 6 || words.back() != "Symbol" || words.end()[-2] != "In") return std::nullopt;
    return LldColumns{line.rfind("Symbol"), words[0] == "Address"};
}

class ListReader {
public:
    ListReader(const std::filesystem::path& path, const Image& image) : path_(path), image_(image) {}

    SymbolList read() {
        std::string text = normalise_text(read_file(path_, max_list_size));
        if (text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff") || text.find('\0') < 2)
            throw Error("{}: it is UTF-16; save it as UTF-8", path_.string());
        std::ranges::replace(text, '\r', '\n');
        std::istringstream lines(text);
        for (std::string line; ++line_number_, std::getline(lines, line);) read_line(line);

        SymbolList list{std::move(symbols_)};
        for (const auto& [cause, numbers] : omitted_) list.omissions.push_back(omission(cause, numbers));
        if (list.symbols.empty()) {
            throw Error(
                "{}: it has no symbol with an address in {}. It should be a CSV file with the columns Name and "
                "Location, a linker map, or lines of \"address name\", with addresses in hex",
                path_.string(), image_.path.string());
        }
        return list;
    }

private:
    void read_line(const std::string& line) {
        if (without_comment(line).empty()) return;
        if (columns_) {
            if (std::ranges::count(line, '"') % 2 != 0 && line.find("\\\"") == std::string::npos)
                throw Error("{}:{}: a quote is not closed on this line", path_.string(), line_number_);
            return read_row(fields_of(line, columns_->separator), *columns_);
        }
        if (lld_columns_) return read_lld_row(line, *lld_columns_);
        columns_ = columns_in(line);
        lld_columns_ = lld_columns_in(line);
        if (!columns_ && !lld_columns_) read_words(without_comment(line));
    }

    void read_row(Fields fields, const Columns& columns) {
        fields.resize(std::max({fields.size(), columns.name + 1, columns.location + 1, columns.type + 1}));
        const std::string &location = fields[columns.location], type = boost::to_lower_copy(fields[columns.type]);
        if (location.empty() || location.starts_with("External") || boost::to_lower_copy(location) == "location")
            return omit("no address");
        for (const char* other : {"param", "local", "class", "namespace", "instruction", "external", "variable"}) {
            if (type.find(other) != std::string::npos) return omit("neither a routine nor a global");
        }
        const auto address = address_in(location);
        if (!address) throw Error("{}:{}: '{}' is not an address in hex", path_.string(), line_number_, location);
        add(fields[columns.name], *address, type.find("data") != std::string::npos,
            type.find("label") != std::string::npos);
    }

    void read_lld_row(const std::string& line, const LldColumns& columns) {
        const std::size_t numbers = columns.is_relative ? 3 : 4;
        const Fields before = words_of(line.substr(0, columns.symbol));
        const auto address = before.size() == numbers ? address_in(before[0]) : std::nullopt;
        if (!address || line.size() <= columns.symbol) return omit(no_symbol);
        const Address base = columns.is_relative ? image_.segments.front().address : 0;
        add(boost::trim_copy(line.substr(columns.symbol)), base + *address, false);
    }

    void read_words(const std::string& line) {
        const std::size_t end_of_first = line.find_first_of(" ,;");
        if (end_of_first == std::string::npos) return omit(no_symbol);
        // Watcom puts marks after the address.
        const std::string first = boost::trim_right_copy_if(line.substr(0, end_of_first), boost::is_any_of("+*s:"));
        const std::string rest = boost::trim_copy(line.substr(end_of_first + 1));
        const Fields words = words_of(rest);
        const auto address = address_in(first);
        const auto second = words.size() == 1 ? address_in(rest) : std::nullopt;
        if (second && is_in_image(*second) && !(address && is_in_image(*address)))
            return add(line.substr(0, end_of_first), *second, false);
        if (!address || words.empty()) return omit(no_symbol);

        const auto section = first.find(':') == first.npos ? std::nullopt : parse_hex(first.substr(0, first.find(':')));
        if (section) return read_place_in_section(*section, *address, rest);
        if (words.size() >= 2 && words[0].size() == 1 && std::isalpha(static_cast<u8>(rest[0])) != 0) { // from nm
            const bool is_data = words[0].find_first_of("TtWw") == std::string::npos;
            return add(boost::trim_copy(rest.substr(1)), *address, is_data, words[0] == "t");
        }
        if (!is_name(rest)) return omit(no_symbol);
        add(rest, *address, false, looks_local(rest));
    }

    void read_place_in_section(u64 section, Address offset, const std::string& rest) {
        const Fields words = words_of(rest);
        // Microsoft's format also has the address as loaded.
        if (words.size() >= 3 && (words[1].size() == 8 || words[1].size() == 16) && address_in(words[1]))
            return add(words[0], *address_in(words[1]), false);
        if (!is_name(rest)) return omit(no_symbol);
        if (section - 1 >= image_.sections.size()) return omit(outside);
        add(rest, image_.sections[section - 1].address + offset, false);
    }

    bool is_in_image(Address address) const { return !image_.bytes_at(address).empty(); }

    void add(const std::string& name, Address address, bool is_data, bool is_local = false) {
        if (to_utf8(name) != name)
            throw Error("{}:{}: the name is not UTF-8; save the file as UTF-8", path_.string(), line_number_);
        if (name.empty()) return omit("no name");
        if (!is_in_image(address)) return omit(outside);
        symbols_.push_back({name, address, !is_data && image_.in_code_section(address), !is_local});
    }

    void omit(const std::string& cause) { omitted_[cause].push_back(line_number_); }

    std::string omission(const std::string& cause, std::span<const int> numbers) const {
        const auto shown = numbers.first(std::min<std::size_t>(numbers.size(), 20));
        return fmt::format(
            "{}: left out, with {}: line{} {}{}", path_.string(), cause, numbers.size() > 1 ? "s" : "",
            fmt::join(shown, ", "),
            shown.size() < numbers.size() ? fmt::format(" and {} more", numbers.size() - shown.size()) : "");
    }

    static constexpr const char* no_symbol = "no address and name to be seen";
    static constexpr const char* outside = "an address outside the image";

    const std::filesystem::path& path_;
    const Image& image_;
    int line_number_ = 0;
    std::optional<Columns> columns_;
    std::optional<LldColumns> lld_columns_;
    std::vector<Symbol> symbols_;
    std::map<std::string, std::vector<int>> omitted_;
};

} // namespace

SymbolList read_symbol_list(const std::filesystem::path& path, const Image& image) {
    return ListReader(path, image).read();
}

} // namespace podlift::lifter
