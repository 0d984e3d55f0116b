#include "lifter/flow/alternatives.hpp"

#include <algorithm>
#include <bit>

#include "lifter/flow/image_memory.hpp"

namespace podlift::lifter {
namespace {

using enum Formula::Operation;

constexpr std::size_t max_alternatives = 256, max_terms = 64;
constexpr u32 largest_mask = 0xffff;

bool can_meet(const Alternative& left, const Alternative& right) {
    return std::ranges::all_of(left.ways, [&](const auto& way) {
        const auto other = right.ways.find(way.first);
        return other == right.ways.end() || other->second == way.second;
    });
}

bool is_limited(const Alternatives& value) {
    return std::ranges::none_of(value, &Formula::has_open_index, &Alternative::formula);
}

} // namespace

void append(Alternatives& to, const Alternatives& more) { to.insert(to.end(), more.begin(), more.end()); }

Alternatives Algebra::unknown(IndexKind kind, u32 last) { return {{Formula::index({indexes_++, kind, last})}}; }

Alternatives Algebra::apply(Formula::Operation operation, const Alternatives& left, const Alternatives& right) {
    Alternatives results;
    for (const Alternative& a : left) {
        for (const Alternative& b : right) {
            if (!can_meet(a, b)) continue;
            Alternative& result = results.emplace_back(Formula::apply(operation, a.formula, b.formula), a.ways);
            result.ways.insert(b.ways.begin(), b.ways.end());
            if (results.size() > max_alternatives || result.formula.term_count() > max_terms) return unknown();
        }
    }
    return results.empty() ? unknown() : results;
}

Alternatives Algebra::apply(Formula::Operation operation, const Alternatives& left, u32 right) {
    return apply(operation, left, constant(right));
}

Alternatives Algebra::low_bytes(const Alternatives& value, u32 size) {
    return size >= 4 ? value : apply(bit_and, value, (1U << 8 * size) - 1);
}

Alternatives Algebra::masked(const Alternatives& value, u32 mask) {
    if (mask == 0) return constant(0);
    if (const Alternatives known = without_variable_entries(value); is_limited(known))
        return apply(bit_and, known, mask);
    const u32 step = 1U << std::countr_zero(mask);
    if (mask > largest_mask) return apply(multiply, unknown(), step);
    return apply(multiply, apply(bit_and, unknown(IndexKind::masked, mask / step), mask / step), step);
}

Alternatives Algebra::scaled(const Alternatives& value, const Alternatives& factor) {
    const auto is_constant = [](const Alternative& each) { return each.formula.value().has_value(); };
    if (!std::ranges::all_of(value, is_constant) && !std::ranges::all_of(factor, is_constant)) return unknown();
    return apply(multiply, without_variable_entries(value), without_variable_entries(factor));
}

Alternatives Algebra::apply_if_limited(Formula::Operation operation, const Alternatives& left,
                                       const Alternatives& right) {
    const Alternatives a = without_variable_entries(left), b = without_variable_entries(right);
    return is_limited(a) && is_limited(b) ? apply(operation, a, b) : unknown();
}

Alternatives Algebra::without_variable_entries(const Alternatives& value) {
    Alternatives kept = value;
    for (Alternative& each : kept) {
        if (!each.formula.has_load()) continue;
        const auto slot = each.formula.sample(image_).slot;
        if (each.formula.has_open_index() || !slot || is_variable_data(image_, *slot))
            each.formula = unknown()[0].formula;
    }
    return kept;
}

Alternatives Algebra::as_table_index(const Alternatives& value) {
    Alternatives indexes;
    for (const Alternative& each : without_variable_entries(value)) {
        const int stride = each.formula.has_open_index() ? each.formula.stride(image_) : 0;
        // Such an index takes in the other alternatives.
        if (stride == 1) return unknown();
        if (stride <= 0) {
            indexes.push_back(each);
            continue;
        }
        const long long first = static_cast<int>(each.formula.sample(image_).target.value_or(0));
        const auto within_entry = static_cast<u32>((first % stride + stride) % stride);
        append(indexes, apply(add, apply(multiply, unknown(), stride), within_entry));
    }
    return indexes;
}

Alternatives Algebra::table_entry(const Formula& address, u32 size) {
    const auto is_mapped = [&](const Formula& place) {
        // A table that is counted from 1 may be the first thing in its segment.
        const Address first = place.sample(image_).target.value_or(0);
        return !image_.bytes_at(first).empty() || !image_.bytes_at(first + place.stride(image_)).empty();
    };
    if (is_mapped(address)) return {{Formula::load(address, size)}};
    if (!image_.got) return unknown();
    // An unknown register may hold the GOT. Whoever uses the formula tries that.
    const Formula relative = address.with_base(*image_.got);
    const bool is_table = !relative.indexes().empty() && is_mapped(relative) &&
                          !is_in_got(image_, relative.sample(image_).target.value_or(0));
    return is_table ? Alternatives{{Formula::load(address, size)}} : unknown();
}

} // namespace podlift::lifter
