#pragma once

#include <cstring>
#include <map>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

// Bulky plain data on its way from a worker to its parent, which is the same program: its bytes as they are.
// One function template that lists a type's members serves both directions.
namespace podlift::harness {

template <class Value>
concept Plain = std::is_trivially_copyable_v<Value>;

struct Packer {
    std::string bytes;

    void operator()(const auto&... values) { (add(values), ...); }

    // Packs only a container's size.
    const auto& sized(const auto& container) {
        add(container.size());
        return container;
    }

    void add(const Plain auto& value) { bytes.append(reinterpret_cast<const char*>(&value), sizeof value); }
    void add(const std::string& text) { bytes += sized(text); }
    template <Plain Value>
    void add(const std::vector<Value>& values) {
        for (const Value& value : sized(values)) add(value);
    }
    template <Plain Key, Plain Value>
    void add(const std::map<Key, Value>& values) {
        for (const auto& [key, value] : sized(values)) (*this)(key, value);
    }
};

struct Unpacker {
    std::string_view rest;

    void operator()(auto&... values) { (take(values), ...); }

    auto& sized(auto& container) {
        container.resize(next<std::size_t>());
        return container;
    }

    template <Plain Value>
    Value next() {
        Value value{};
        rest.remove_prefix(rest.copy(reinterpret_cast<char*>(&value), sizeof value));
        return value;
    }

    template <Plain Value>
    void take(Value& value) {
        value = next<Value>();
    }
    void take(std::string& text) {
        for (char& letter : sized(text)) take(letter);
    }
    template <Plain Value>
    void take(std::vector<Value>& values) {
        for (Value& value : sized(values)) take(value);
    }
    template <Plain Key, Plain Value>
    void take(std::map<Key, Value>& values) {
        for (auto count = next<std::size_t>(); count > 0; --count) take(values[next<Key>()]);
    }
};

} // namespace podlift::harness
