// g++ would pair hi with lo in vectors, by way of memory.
#if defined(__GNUC__) && !defined(__clang__)
#pragma GCC optimize("no-tree-slp-vectorize", "fp-contract=off")
#endif

#include "x87/tiers/fallback.hpp"

namespace podlift::x87::tiers {
namespace {

// A result before the x87 rounds it, with hi the nearest double to hi + lo.
struct Estimate {
    Value value;
    bool exact; // otherwise it is within 2^-100 of the result, relatively
};

// `lost` is what rounding took from the estimate, and may itself be rounded.
struct Result {
    Value value;
    double lost = 0;
    bool certain = false;
};

constexpr std::uint64_t exponent_mask = 0x7ffULL << 52;
constexpr std::uint64_t float_unit = 1ULL << 29; // a float's last place among a double's bits

PODLIFT_X87_INLINE double magnitude(double value) { return __builtin_fabs(value); }

PODLIFT_X87_INLINE Value two_product(double a, double b) {
    const double product = rounded_product(a, b);
#ifdef __FP_FAST_FMA
    return {product, __builtin_fma(a, b, -product)};
#else
    const Value x = split(a), y = split(b);
    return {product, ((x.hi * y.hi - product) + (x.hi * y.lo + x.lo * y.hi)) + x.lo * y.lo};
#endif
}

PODLIFT_X87_INLINE Estimate sum(Value a, Value b) {
    const Value high = two_sum(a.hi, b.hi);
    // The three small terms span 13 bits more than the distance between the exponents.
    constexpr std::uint32_t near = 38 << 21;
    const bool exact = size_of(a.hi) - size_of(b.hi) + near <= 2 * near || (a.lo == 0 && b.lo == 0);
    return {ordered_two_sum(high.hi, high.lo + (a.lo + b.lo)), exact};
}

// A narrow value of at most 40 bits, as every float and 32-bit integer is.
PODLIFT_X87_INLINE bool is_short(Value value) { return (bits_of(value.hi) << 51 | bits_of(value.lo)) == 0; }

PODLIFT_X87_INLINE Estimate product(Value a, Value b) {
    const Value high = two_product(a.hi, b.hi);
    if (is_narrow(a) && is_narrow(b)) return {high, true};
    const double cross = rounded_product(a.hi, b.lo) + rounded_product(a.lo, b.hi);
    return {ordered_two_sum(high.hi, high.lo + cross), is_short(a) || is_short(b)};
}

PODLIFT_X87_INLINE Estimate quotient(Value a, Value b) {
    const double first = a.hi / b.hi;
    const Value back = two_product(first, b.hi);
    const double rest = ((a.hi - back.hi) - back.lo) + (a.lo - rounded_product(first, b.lo));
    return {ordered_two_sum(first, rest / b.hi), rest == 0 && is_narrow(a) && is_narrow(b)};
}

PODLIFT_X87_INLINE Estimate root(Value a) {
    if (!(a.hi > 0)) return {};
    const double first = __builtin_sqrt(a.hi);
    const Value back = two_product(first, first);
    const double rest = ((a.hi - back.hi) - back.lo) + a.lo;
    return {ordered_two_sum(first, rest / (2 * first)), rest == 0 && is_narrow(a)};
}

template <Operation Op>
PODLIFT_X87_INLINE Estimate estimate(Value a, Value b) {
    if constexpr (Op == Operation::add) return sum(a, b);
    if constexpr (Op == Operation::sub) return sum(a, {-b.hi, -b.lo});
    if constexpr (Op == Operation::mul) return product(a, b);
    return quotient(a, b);
}

// An inexact estimate decides a rounding unless it lies this near to half-way, in last places.
constexpr double margin = 0x1p-24;
// A relative difference from an inexact estimate is real if it is more than this.
constexpr double noise = 0x1p-96;

PODLIFT_X87_INLINE double power_below(double value) { return from_bits(bits_of(value) & exponent_mask); }

// The greatest power of two that the value reaches. It is not hi's if hi is one itself and lo points to zero.
PODLIFT_X87_INLINE double binade_of(Value value) {
    return power_below(from_bits(bits_of(value.hi) - ((bits_of(value.hi) ^ bits_of(value.lo)) >> 63)));
}

PODLIFT_X87_INLINE Result round_to_64(Estimate estimate, double binade) {
    const auto [hi, lo] = estimate.value;
    // Its last place is the result's. hi is an even number of those, so ties go the right way.
    const double aligner = binade * 0x1.8p-11;
    const double kept = (lo + aligner) - aligner, lost = lo - kept;
    return {{hi, kept}, lost, estimate.exact || magnitude(lost) < binade * (0x1p-63 * (0.5 - margin))};
}

PODLIFT_X87_INLINE Result round_to_53(Estimate estimate) {
    const auto [hi, lo] = estimate.value;
    return {{hi}, lo, estimate.exact || hi + rounded_product(lo, 1 + margin) == hi};
}

PODLIFT_X87_INLINE Result round_directed_to_53(Estimate estimate, Rounding rounding) {
    const auto [hi, lo] = estimate.value;
    const bool inexact = lo != 0, inwards = inexact & ((lo < 0) != (hi < 0));
    const bool away = inexact & (rounding != Rounding::chop) & ((hi < 0) == (rounding == Rounding::down));
    const double kept = from_bits(bits_of(hi) - inwards + away);
    return {{kept}, (hi - kept) + lo, estimate.exact || magnitude(lo) > magnitude(hi) * noise};
}

PODLIFT_X87_INLINE Result round_to_24(Estimate estimate) {
    const auto [hi, lo] = estimate.value;
    const std::uint64_t odd = bits_of(rounded_to_odd(estimate.value));
    const double kept = from_bits((odd + float_unit / 2 - 1 + (odd / float_unit & 1)) & -float_unit);
    return {{kept}, (hi - kept) + lo, estimate.exact || bits_of(hi) % float_unit != float_unit / 2};
}

PODLIFT_X87_INLINE Result round(Estimate estimate, unsigned control) {
    if (!is_in_range(estimate.value.hi)) return {};
    // Rounding control, precision control, and the mask of the precision exception.
    switch (control & 0xf20) {
    case 0x320: return round_to_64(estimate, binade_of(estimate.value));
    case 0x220: return round_to_53(estimate);
    case 0x020: return round_to_24(estimate);
    case 0x620:
    case 0xa20:
    case 0xe20: return round_directed_to_53(estimate, rounding_of(control));
    default: return {};
    }
}

// Whether `lost` tells if the result is inexact, and on which side.
PODLIFT_X87_INLINE bool knows_loss(Estimate estimate, Result result) {
    return estimate.exact || magnitude(result.lost) > magnitude(result.value.hi) * noise;
}

// Whether the result can be used. If so, this raises PE as it must.
PODLIFT_X87_INLINE bool accept(State& state, Estimate estimate, Result result) {
    if (!result.certain) [[unlikely]]
        return false;
    if ((state.status & status::inexact) != 0) [[likely]]
        return true;
    if (!knows_loss(estimate, result)) return false;
    if (result.lost != 0) state.status |= status::inexact;
    return true;
}

PODLIFT_X87_INLINE bool grew(Result result) { return result.value.hi > 0 ? result.lost < 0 : result.lost > 0; }

// A zero result that needs no soft float: it is exact, and has the host's sign when rounding to nearest.
bool gives_zero(Operation operation, unsigned control, Value a, Value b, double& zero) {
    if (is_boxed(a) || is_boxed(b) || rounding_of(control) != Rounding::nearest) return false;
    if (operation == Operation::mul || operation == Operation::div) {
        zero = a.hi * b.hi;
        return operation == Operation::mul ? a.hi == 0 || b.hi == 0 : a.hi == 0 && b.hi != 0;
    }
    if (operation == Operation::sub) b = {-b.hi, -b.lo};
    zero = a.hi + b.hi;
    return zero == 0 && a.lo + b.lo == 0;
}

[[gnu::noinline]] Returned calculate_softly(State& state, Operation operation, double a_hi, double a_lo, double b_hi,
                                            double b_lo) noexcept {
    const Value a{a_hi, a_lo}, b{b_hi, b_lo};
    if (double zero = 0; gives_zero(operation, state.control, a, b, zero)) return returned({zero});
    soft::Context context{state.control};
    const Float80 result = soft::calculate(context, operation, to_number(a_hi, a_lo), to_number(b_hi, b_lo));
    raise(state, context);
    return returned(to_value(result));
}

template <Operation Op>
[[gnu::noinline]] Returned calculate_in_any_mode(State& state, double a_hi, double a_lo, double b_hi,
                                                 double b_lo) noexcept {
    const Estimate unrounded = estimate<Op>({a_hi, a_lo}, {b_hi, b_lo});
    const Result result = round(unrounded, state.control);
    return accept(state, unrounded, result) ? returned(result.value)
                                            : calculate_softly(state, Op, a_hi, a_lo, b_hi, b_lo);
}

template <Operation Op>
PODLIFT_X87_INLINE double on_host(double a, double b) {
    return Op == Operation::add ? a + b : Op == Operation::sub ? a - b : Op == Operation::mul ? a * b : a / b;
}

} // namespace

// At 64 and 24 bits every operation comes here, so their common cases go first.
template <Operation Op>
Returned calculate(State& state, double a_hi, double a_lo, double b_hi, double b_lo) noexcept {
    const Value a{a_hi, a_lo}, b{b_hi, b_lo};
    if (PODLIFT_X87_USUALLY(is_settled_at(state, 64))) {
        const Estimate unrounded = estimate<Op>(a, b);
        // A guess at the binade is ready long before the estimate is.
        const double guess = power_below(on_host<Op>(a_hi, b_hi));
        const Result result = round_to_64(unrounded, guess);
        const bool guessed_right = (bits_of(result.value.hi) << 1) - (bits_of(guess) << 1) - 1 < (1ULL << 53) - 1;
        if (PODLIFT_X87_USUALLY(is_in_range(guess) && guessed_right && result.certain)) return returned(result.value);
    } else if (is_settled_at(state, 24) && is_narrow(a) && is_narrow(b)) {
        // Rounding twice is rounding once, unless the first lands half-way.
        const double first = on_host<Op>(a_hi, b_hi);
        const std::uint64_t raised = bits_of(first) + float_unit / 2;
        if (is_in_range(first) && raised % float_unit != 0) return returned({from_bits(raised & -float_unit)});
    }
    return calculate_in_any_mode<Op>(state, a_hi, a_lo, b_hi, b_lo);
}

template Returned calculate<Operation::add>(State&, double, double, double, double) noexcept;
template Returned calculate<Operation::sub>(State&, double, double, double, double) noexcept;
template Returned calculate<Operation::mul>(State&, double, double, double, double) noexcept;
template Returned calculate<Operation::div>(State&, double, double, double, double) noexcept;

bool rounds_up(Operation operation, unsigned control, double a_hi, double a_lo, double b_hi, double b_lo) noexcept {
    const Value a{a_hi, a_lo}, b{b_hi, b_lo};
    const Estimate unrounded = operation == Operation::add   ? estimate<Operation::add>(a, b)
                               : operation == Operation::sub ? estimate<Operation::sub>(a, b)
                               : operation == Operation::mul ? estimate<Operation::mul>(a, b)
                                                             : estimate<Operation::div>(a, b);
    const Result result = round(unrounded, control);
    if (result.certain && knows_loss(unrounded, result)) return grew(result);
    if (double zero = 0; gives_zero(operation, control, a, b, zero)) return false;
    soft::Context context{control};
    soft::calculate(context, operation, to_number(a_hi, a_lo), to_number(b_hi, b_lo));
    return (context.raised & status::c1) != 0;
}

Value square_root(State& state, double hi, double lo) noexcept {
    const Estimate unrounded = root({hi, lo});
    const Result result = round(unrounded, state.control);
    if (accept(state, unrounded, result)) return result.value;
    soft::Context context{state.control};
    const Float80 soft_result = soft::square_root(context, to_number(hi, lo));
    raise(state, context);
    return to_value(soft_result);
}

bool root_rounds_up(unsigned control, double hi, double lo) noexcept {
    const Estimate unrounded = root({hi, lo});
    const Result result = round(unrounded, control);
    if (result.certain && knows_loss(unrounded, result)) return grew(result);
    soft::Context context{control};
    soft::square_root(context, to_number(hi, lo));
    return (context.raised & status::c1) != 0;
}

} // namespace podlift::x87::tiers
