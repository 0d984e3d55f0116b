// g++ would pair hi with lo in vectors, by way of memory.
#if defined(__GNUC__) && !defined(__clang__)
#pragma GCC optimize("no-tree-slp-vectorize", "fp-contract=off")
#endif

#include "x87/tiers/fallback.hpp"

namespace podlift::x87::tiers {
namespace {

// A value rounded for memory, and a double of the sign of what that took from it.
template <class T>
struct Attempt {
    T value{};
    double lost = 0;
    bool succeeded = false;
};

PODLIFT_X87_INLINE Attempt<Float64> attempt(Value value, Rounding rounding, Float64) {
    if (is_boxed(value) || rounding != Rounding::nearest) return {};
    if (is_narrow(value)) return {{bits_of(value.hi)}, 0, true};
    const Value nearest = ordered_two_sum(value.hi, value.lo);
    return {{bits_of(nearest.hi)}, nearest.lo, true};
}

PODLIFT_X87_INLINE Attempt<Float32> attempt(Value value, Rounding rounding, Float32) {
    if (!(fits_float(value.hi) || is_zero(value.hi)) || rounding != Rounding::nearest) return {};
    const double odd = rounded_to_odd(value);
    const auto nearest = static_cast<float>(odd);
    return {{__builtin_bit_cast(std::uint32_t, nearest)}, odd - nearest, true};
}

template <class Integer>
    requires requires(Integer integer) { integer + 1; }
PODLIFT_X87_INLINE Attempt<Integer> attempt(Value value, Rounding rounding, Integer) {
    if (size_of(value.hi) >= size_of_power(50)) return {};
    const double odd = rounded_to_odd(value);
    double whole = (odd + 0x1.8p52) - 0x1.8p52;
    if (rounding == Rounding::chop) whole = static_cast<double>(static_cast<std::int64_t>(odd));
    if (rounding == Rounding::down) whole -= whole > odd;
    if (rounding == Rounding::up) whole += whole < odd;
    const auto integer = static_cast<std::int64_t>(whole);
    return {static_cast<Integer>(integer), odd - whole, static_cast<Integer>(integer) == integer};
}

PODLIFT_X87_INLINE Attempt<Bcd> attempt(Value, Rounding, Bcd) { return {}; }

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
    const bool opposite_signs = (bits_of(quick.lost) ^ bits_of(hi)) >> 63 != 0;
    return {quick.value, static_cast<bool>(opposite_signs & !is_zero(quick.lost))};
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
