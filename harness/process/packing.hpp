#pragma once

#include <boost/preprocessor/repetition/enum_params.hpp>
#include <boost/preprocessor/repetition/repeat_from_to.hpp>

#include <memory>
#include <ranges>
#include <string>
#include <string_view>
#include <type_traits>

#include "support/error.hpp"
#include "support/types.hpp"

// Turns a value into bytes and back, for a reader that is the same program: a worker's parent, or `merge`.
// It takes numbers, standard containers, and plain structs of those, whose members it finds by itself.
namespace podlift::harness {
namespace packing {

struct AnyMember {
    template <class Member>
    operator Member() const;
};

// A struct has as many members as it takes initialisers.
template <class Struct, class... Members>
constexpr std::size_t count_members() {
    if constexpr (requires { Struct{Members{}..., AnyMember{}}; }) {
        return count_members<Struct, Members..., AnyMember>();
    } else {
        return sizeof...(Members);
    }
}

#define PODLIFT_MAX_MEMBERS 24
#define PODLIFT_VISIT_MEMBERS(unused, count, data)           \
    if constexpr (members == (count)) {                      \
        auto& [BOOST_PP_ENUM_PARAMS(count, member)] = whole; \
        visit(BOOST_PP_ENUM_PARAMS(count, member));          \
    }

template <class Struct>
void visit_members(Struct& whole, const auto& visit) {
    constexpr std::size_t members = count_members<std::remove_const_t<Struct>>();
    static_assert(members > 0 && members < PODLIFT_MAX_MEMBERS);
    BOOST_PP_REPEAT_FROM_TO(1, PODLIFT_MAX_MEMBERS, PODLIFT_VISIT_MEMBERS, ~)
}

#undef PODLIFT_VISIT_MEMBERS
#undef PODLIFT_MAX_MEMBERS

// An optional or a shared pointer.
template <class Value>
concept MayBeEmpty = requires(Value value) {
    value.reset();
    *value;
};

template <class Value>
concept Plain = std::is_trivially_copyable_v<Value> && !MayBeEmpty<Value>;

template <class Value>
concept Pair = requires { typename Value::first_type; };

template <class Value>
void write(std::string& bytes, const Value& value) {
    static_assert(!std::is_pointer_v<Value>, "the reader has other memory");
    if constexpr (Plain<Value> && !Pair<Value>) {
        bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
    } else if constexpr (MayBeEmpty<Value>) {
        write(bytes, static_cast<bool>(value));
        if (value) write(bytes, *value);
    } else if constexpr (Pair<Value>) {
        write(bytes, value.first);
        write(bytes, value.second);
    } else if constexpr (std::ranges::range<Value>) {
        write(bytes, u64{value.size()});
        for (const auto& item : value) write(bytes, item);
    } else {
        visit_members(value, [&](const auto&... members) { (write(bytes, members), ...); });
    }
}

template <class Value>
Value next(std::string_view& bytes);

template <class Value>
void read(std::string_view& bytes, Value& value) {
    if constexpr (Plain<Value>) {
        if (bytes.size() < sizeof value) throw Error("damaged data: it ends too soon");
        bytes.remove_prefix(bytes.copy(reinterpret_cast<char*>(&value), sizeof value));
    } else if constexpr (MayBeEmpty<Value>) {
        using Held = std::remove_cvref_t<decltype(*value)>;
        if (next<u8>(bytes) == 0) return;
        if constexpr (requires { typename Value::element_type; }) {
            value = std::make_shared<Held>(next<Held>(bytes));
        } else {
            value = next<Held>(bytes);
        }
    } else if constexpr (requires { typename Value::mapped_type; }) {
        for (auto left = next<u64>(bytes); left > 0; --left) read(bytes, value[next<typename Value::key_type>(bytes)]);
    } else if constexpr (std::ranges::range<Value>) {
        for (auto left = next<u64>(bytes); left > 0; --left)
            value.insert(value.end(), next<typename Value::value_type>(bytes));
    } else {
        visit_members(value, [&](auto&... members) { (read(bytes, members), ...); });
    }
}

template <class Value>
Value next(std::string_view& bytes) {
    Value value{};
    read(bytes, value);
    return value;
}

} // namespace packing

template <class Value>
std::string pack(const Value& value) {
    std::string bytes;
    packing::write(bytes, value);
    return bytes;
}

// Throws Error if the bytes end too soon.
template <class Value>
Value unpack(std::string_view bytes) {
    return packing::next<Value>(bytes);
}

} // namespace podlift::harness
