#pragma once

#include <map>
#include <vector>

#include "lifter/flow/formula.hpp"

namespace podlift::lifter {

// A value as it is on some paths.
struct Alternative {
    Formula formula;
    // The way taken at each meeting of paths. It keeps `x + 2 * x` from mixing two values of x.
    std::map<unsigned, unsigned> ways = {};
};

using Alternatives = std::vector<Alternative>;

void append(Alternatives& to, const Alternatives& more);

// Makes and combines the values of one slice.
class Algebra {
public:
    explicit Algebra(const Image& image) : image_(image) {}

    static Alternatives constant(u32 value) { return {{Formula::constant(value)}}; }
    Alternatives unknown(IndexKind kind = IndexKind::open, u32 last = ~0U);

    // The result is unknown if it would be too large.
    Alternatives apply(Formula::Operation operation, const Alternatives& left, const Alternatives& right);
    Alternatives apply(Formula::Operation operation, const Alternatives& left, u32 right);
    Alternatives low_bytes(const Alternatives& value, u32 size);
    Alternatives masked(const Alternatives& value, u32 mask);
    Alternatives scaled(const Alternatives& value, const Alternatives& factor);
    // Use this for an operation that leaves nothing useful of a value without a limit.
    Alternatives apply_if_limited(Formula::Operation operation, const Alternatives& left, const Alternatives& right);

    // What a variable or an array of variables holds now says nothing about the index that it gives later.
    Alternatives without_variable_entries(const Alternatives& value);
    // An index without a limit is counted from the table's start, whatever was added to it.
    Alternatives as_table_index(const Alternatives& value);
    // The entry of a table in the image, or else unknown.
    Alternatives table_entry(const Formula& address, u32 size);

private:
    const Image& image_;
    unsigned indexes_ = 0;
};

} // namespace podlift::lifter
