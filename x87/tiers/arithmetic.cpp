// g++ would pair hi with lo in vectors, by way of memory.
#if defined(__GNUC__) && !defined(__clang__)
#pragma GCC optimize("no-tree-slp-vectorize", "fp-contract=off")
#endif

#include "x87/tiers/fallback.hpp"
#include "x87/tiers/modes.hpp"

namespace podlift::x87::tiers {
namespace {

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

// A zero result that needs no soft float: it is exact, and has the host's sign unless it is a sum that is rounded down.
bool gives_zero(Operation operation, unsigned control, Value a, Value b, double& zero) {
    if (is_boxed(a) || is_boxed(b)) return false;
    if (operation == Operation::mul || operation == Operation::div) {
        zero = a.hi * b.hi;
        return operation == Operation::mul ? a.hi == 0 || b.hi == 0 : a.hi == 0 && b.hi != 0;
    }
    if (operation == Operation::sub) b = {-b.hi, -b.lo};
    zero = a.hi + b.hi;
    return zero == 0 && a.lo + b.lo == 0 && rounding_of(control) != Rounding::down;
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

} // namespace

// A routine that was compiled for another mode sends every operation here, so the common modes go first.
template <Operation Op>
Returned calculate(State& state, double a_hi, double a_lo, double b_hi, double b_lo) noexcept {
    const Register a({a_hi, a_lo}), b({b_hi, b_lo});
    Value result;
    if (is_settled_in(state, nearest_64) ? try_pairs<nearest_64, Op>(a, b, result) && is_in_range(result.hi)
        : is_settled_in(state, nearest_24)
            ? try_24_bits<nearest_24, Op>(a, b, result.hi) && is_in_range(result.hi)
            : is_settled_in(state, chop_24) && try_24_bits<chop_24, Op>(a, b, result.hi) && is_in_range(result.hi))
        return returned(result);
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
