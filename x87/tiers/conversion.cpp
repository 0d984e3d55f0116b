// g++ would pair hi with lo in vectors, by way of memory.
#if defined(__GNUC__) && !defined(__clang__)
#pragma GCC optimize("no-tree-slp-vectorize", "fp-contract=off")
#endif

#include "x87/tiers/fallback.hpp"
#include "x87/tiers/stores.hpp"

namespace podlift::x87::tiers {
namespace {

template <class T>
[[gnu::noinline]] Converted<T> convert_softly(State& state, double hi, double lo) noexcept {
    soft::Context context{state.control};
    T result{};
    soft::convert(context, to_number(hi, lo), result);
    raise(state, context);
    return {result, (context.raised & status::c1) != 0};
}

} // namespace

template <class T>
Converted<T> convert(State& state, double hi, double lo) noexcept {
    const Attempt<T> quick = attempt({hi, lo}, rounding_of(state.control), T{});
    if (!quick.succeeded || (state.control & status::inexact) == 0) return convert_softly<T>(state, hi, lo);
    if ((state.status & status::inexact) == 0 && quick.lost != 0) state.status |= status::inexact;
    return {quick.value, quick.has_grown(hi)};
}

template Converted<Float32> convert(State&, double, double) noexcept;
template Converted<Float64> convert(State&, double, double) noexcept;
template Converted<Bcd> convert(State&, double, double) noexcept;
template Converted<std::int16_t> convert(State&, double, double) noexcept;
template Converted<std::int32_t> convert(State&, double, double) noexcept;
template Converted<std::int64_t> convert(State&, double, double) noexcept;

Converted<double> round_to_small_whole(State& state, double hi, double lo) noexcept {
    const Converted<std::int64_t> whole = convert<std::int64_t>(state, hi, lo);
    return {__builtin_copysign(static_cast<double>(whole.value), hi), whole.rounded_up};
}

template <class Format>
Value load(State& state, Format source) noexcept {
    soft::Context context{state.control};
    const Float80 result = soft::load(context, soft::unpack(source));
    raise(state, context);
    return to_value(result);
}

template <class Format>
Value operand(Format source) noexcept {
    return to_value(soft::unpack(source));
}

template Value load(State&, Float32) noexcept;
template Value load(State&, Float64) noexcept;
template Value operand(Float32) noexcept;
template Value operand(Float64) noexcept;

unsigned compare(State& state, Comparison comparison, double a_hi, double a_lo, double b_hi, double b_lo) noexcept {
    const Value a{a_hi, a_lo}, b{b_hi, b_lo};
    if (!is_boxed(a) && !is_boxed(b)) {
        // A value half-way between two doubles has two forms, so take the one whose hi is even.
        const Value x = ordered_two_sum(a.hi, a.lo), y = ordered_two_sum(b.hi, b.lo);
        const double difference = x.hi != y.hi ? x.hi - y.hi : x.lo - y.lo;
        return difference < 0 ? status::less : difference == 0 ? status::equal : status::greater;
    }
    soft::Context context{state.control};
    const unsigned order = soft::compare(context, comparison, to_number(a_hi, a_lo), to_number(b_hi, b_lo));
    raise(state, context);
    return order;
}

} // namespace podlift::x87::tiers
