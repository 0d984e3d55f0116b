#pragma once

#include <string>
#include <variant>
#include <vector>

#include "lifter/manifest/manifest.hpp"

// An entry's `signature`: a C prototype in which `@` gives a location. docs/entry-points.md has the syntax.
namespace podlift::lifter {

struct ValueType {
    enum class Kind { unsigned_integer, signed_integer, floating, pointer, boolean };

    Kind kind = Kind::unsigned_integer;
    unsigned bits = 32;

    // Such as u8, f64 and ptr.
    std::string name() const;
    unsigned dwords() const { return (bits + 31) / 32; }
};

// One general register or a part of one, or a pair such as edx:eax with its high half first.
struct InRegisters {
    std::vector<Location> parts;

    unsigned bits() const { return static_cast<unsigned>(parts.size()) * parts.front().bits; }
};

// The value takes as many dwords as its type needs, from this one upwards. 0 is next to the return address.
struct OnStack {
    unsigned first = 0;
};

// st(index), at entry for an argument and on return for a result.
struct OnX87 {
    unsigned index = 0;
};

using Place = std::variant<InRegisters, OnStack, OnX87>;

struct Parameter {
    std::string name; // empty for a routine's only result
    ValueType type;
    Place place;
};

struct Signature {
    std::vector<Parameter> arguments;
    std::vector<Parameter> results;

    // How many dwords above the return address the caller must provide.
    unsigned stack_dwords() const;
};

// Throws Error with the file and line, and the text at fault.
Signature parse_signature(const Script& script);

// With every location spelled out, in a form that parse_signature reads.
std::string to_text(const Signature& signature);
std::string to_text(const Place& place);

// How many of these are on the x87's stack.
unsigned count_on_x87(const std::vector<Parameter>& parameters);

} // namespace podlift::lifter
