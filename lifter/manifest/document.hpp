#pragma once

#include <toml++/toml.h>

#include <filesystem>
#include <functional>
#include <initializer_list>
#include <limits>
#include <map>
#include <optional>
#include <string>
#include <type_traits>
#include <vector>

#include "lifter/manifest/manifest.hpp"
#include "support/error.hpp"

namespace podlift::lifter {

class Document;

// A value in a TOML file. Each accessor throws Error, with the file, line and key, if it is of another kind.
class Field {
public:
    Field(const Document& document, const toml::node& node, std::string key, int line)
        : document_(&document), node_(&node), key_(std::move(key)), line_(line) {}

    const std::string& key() const { return key_; }
    int line() const { return line_; }
    bool is_text() const { return node_->is_string(); }
    bool is_list() const { return node_->is_array(); }
    bool is_table() const { return node_->is_table(); }
    bool is_fraction() const { return node_->is_floating_point(); }

    template <class... Args>
    [[noreturn]] void fail(fmt::format_string<Args...> format, Args&&... args) const {
        throw Error("{}: {}", place(), fmt::format(format, std::forward<Args>(args)...));
    }

    std::string text() const;
    Script script() const;
    std::string hash() const;
    Bytes hex_bytes() const;
    double percent() const;
    double real() const;
    bool truth() const;
    // An integer, or hex in quotes.
    u64 number(u64 lowest, u64 highest) const;
    template <class Number>
    Number number() const {
        return static_cast<Number>(number(0, std::numeric_limits<Number>::max()));
    }
    // Signed or unsigned.
    u32 dword() const;
    // A number, or the name of a global.
    Address address() const;
    Address key_as_address() const;
    Location location() const;

    std::vector<Field> items() const;
    // A table's values, in the file's order.
    std::vector<Field> entries() const;

    // Calls the reader of each of a table's keys, in the order of the readers. Any other key is an error.
    using KeyReader = std::pair<const char*, std::function<void(const Field&)>>;
    void read(std::initializer_list<KeyReader> readers) const;
    std::optional<Field> find(std::string_view key) const;
    Field require(std::string_view key) const;

private:
    std::string place() const;
    const toml::table& table() const;
    Address parse_address(const std::string& text) const;

    const Document* document_;
    const toml::node* node_;
    std::string key_;
    int line_;
};

// A parsed manifest or learned file.
class Document {
public:
    // Throws Error for bad TOML, or a `format` newer than this program.
    explicit Document(const std::filesystem::path& path);

    Field root() const { return {*this, table_, "", 1}; }

    std::string file;
    std::vector<std::string> lines;
    std::map<std::string, Address> globals; // the names that may stand for addresses

private:
    toml::table table_;
};

// Key readers for the usual cases: keep what an accessor gives for the value, or for each item of a list.
template <class Target, class Accessor>
auto into(Target& target, Accessor accessor) {
    return [&target, accessor](const Field& field) { target = std::invoke(accessor, field); };
}

template <class Container, class Accessor>
auto each_into(Container& target, Accessor accessor) {
    return [&target, accessor](const Field& field) {
        for (const Field& item : field.items()) target.insert(target.end(), std::invoke(accessor, item));
    };
}

// This is the reader for a key that has been read already.
inline void already_read(const Field&) {}

// Only a manifest can accept undefined places, so a learned file gives no `accepted`.
CodeHints read_hints(const Field& table, std::set<Address>* accepted = nullptr);

} // namespace podlift::lifter
