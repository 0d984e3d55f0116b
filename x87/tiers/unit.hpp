#pragma once

#include "x87/tiers/deferred_c1.hpp"
#include "x87/tiers/fallback.hpp"
#include "x87/tiers/modes.hpp"
#include "x87/tiers/stores.hpp"

namespace podlift::x87::tiers {

// The inline paths of the fast model: what happens to values, wherever on the stack they are.
// Its gate is open only while the control word has this mode. In any other, each calculation is a call.
template <unsigned Mode>
class Unit {
public:
    PODLIFT_X87_INLINE explicit Unit(State& state) : state(state), c1((state.status & status::c1) != 0) {
        update_gate();
    }

    PODLIFT_X87_INLINE void reload() {
        c1 = (state.status & status::c1) != 0;
        adopt_control_word();
    }

    // After this no register may keep its width or its reach.
    PODLIFT_X87_INLINE void adopt_control_word() {
        may_trap_ = true;
        forget_boxes();
        update_gate();
    }

    // For when no register has a reach.
    PODLIFT_X87_INLINE void forget_boxes() { open_gate_ = size_range; }

    PODLIFT_X87_INLINE void update_gate() { gate_ = is_settled_in(state, Mode) ? open_gate_ : 0; }

    PODLIFT_X87_INLINE void trap_if_unmasked() {
        if (may_trap_ && unmasked_exceptions(state) != 0) throw_unmasked(state);
    }

    PODLIFT_X87_INLINE void finish_fallback() {
        trap_if_unmasked();
        update_gate();
    }

    // With `Loads`, this is fld, which raises its operand's exceptions itself.
    template <bool Loads>
    PODLIFT_X87_INLINE Register read(Float32 source) {
        const bool is_normal = ((source.bits + 0x800000) & 0x7f000000) != 0; // the exponent field is not 0 or 255
        if (PODLIFT_X87_USUALLY(is_normal)) return {{__builtin_bit_cast(float, source.bits)}, 24, float_reach};
        if (source.bits << 1 == 0) return {{from_bits(std::uint64_t{source.bits} << 32)}, 24, float_reach};
        // It may be boxed. The gate stays shut for as long as it is around, so that its reach can be a constant.
        gate_ = open_gate_ = 0;
        return {read_unusual<Loads>(source), 24, float_reach};
    }
    template <bool Loads>
    PODLIFT_X87_INLINE Register read(Float64 source) {
        const double value = from_bits(source.bits);
        if (PODLIFT_X87_USUALLY(is_in_range(value)) || is_zero(value)) return {{value}, 53};
        return {read_unusual<Loads>(source), 53};
    }
    template <bool>
    PODLIFT_X87_INLINE Register read(std::int16_t source) {
        return {{static_cast<double>(source)}, 15, integer_reach};
    }

    template <bool>
    PODLIFT_X87_INLINE Register read(std::int32_t source) {
        return {{static_cast<double>(source)}, 31, integer_reach};
    }
    template <bool>
    PODLIFT_X87_INLINE Register read(std::int64_t source) {
        return {from_integer(source), 64, any_reach, true};
    }
    template <bool>
    PODLIFT_X87_INLINE Register read(Float80 source) {
        return {to_value(source)};
    }
    template <bool>
    PODLIFT_X87_INLINE Register read(Bcd source) {
        return {to_value(soft::unpack(source))};
    }

    PODLIFT_X87_INLINE void write(const Register& source, Float80& result) {
        const Value value = source.value;
        result = to_float80(value.hi, value.lo);
        c1 = false;
    }
    PODLIFT_X87_INLINE void write(const Register& source, Float64& result) {
        const Value value = source.value;
        if (precision == 64 && source.width > 53) return round_wide(value, result);
        if (!PODLIFT_X87_USUALLY(is_narrow(value))) return convert_slowly(value, result);
        result.bits = bits_of(value.hi);
        c1 = false;
    }

    PODLIFT_X87_INLINE void write(const Register& source, Float32& result) {
        const Value value = source.value;
        if (precision == 64 && source.width > 53) return round_wide(value, result);
        const bool fits = source.reach <= 126 || PODLIFT_X87_USUALLY(fits_float(value.hi));
        if (!PODLIFT_X87_USUALLY(gate_ != 0 && source.is_not_wide() && fits)) return convert_slowly(value, result);
        const bool needs_no_help = rounding == Rounding::nearest || source.width <= 24;
        const auto rounded = static_cast<float>(needs_no_help ? value.hi : with_24_bits(value.hi, rounding));
        result.bits = __builtin_bit_cast(std::uint32_t, rounded);
        c1 = source.width > 24 && __builtin_fabs(rounded) > __builtin_fabs(value.hi);
    }

    PODLIFT_X87_INLINE void write(const Register& source, std::int32_t& result) {
        const Value value = source.value;
        if ((precision == 64 && source.width > 53) || rounding == Rounding::up || rounding == Rounding::down)
            return round_wide(value, result);
        if (!PODLIFT_X87_USUALLY(gate_ != 0 && source.is_not_wide() && size_of(value.hi) < size_of_power(31) - 1))
            return convert_slowly(value, result);
        const double aligned = value.hi + 0x1.8p52;
        result = rounding == Rounding::chop ? static_cast<std::int32_t>(value.hi)
                                            : static_cast<std::int32_t>(bits_of(aligned));
        c1 = rounding != Rounding::chop && __builtin_fabs(aligned - 0x1.8p52) > __builtin_fabs(value.hi);
    }

    PODLIFT_X87_INLINE void write(const Register& source, auto& result) { convert_slowly(source.value, result); }

    template <Operation Op>
    PODLIFT_X87_INLINE Register calculate(const Register& a, const Register& b) {
        c1.defer(Op, state.control, a.value, b.value);
        const unsigned reach = reach_of<Op>(a.reach, b.reach);
        const bool is_exact = Op == Operation::mul && a.width + b.width <= precision;
        const unsigned width = is_exact ? a.width + b.width : precision;
        if (Value result; PODLIFT_X87_USUALLY(try_inline<Op>(a, b, width, reach, result)))
            return {result, width, reach};
        const Returned value = tiers::calculate<Op>(state, a.value.hi, a.value.lo, b.value.hi, b.value.lo);
        finish_fallback();
        return {{__real__ value, __imag__ value}, width, reach};
    }

    PODLIFT_X87_INLINE Register square_root(Value value) {
        c1 = root_rounds_up(state.control, value.hi, value.lo);
        if (Mode == nearest_53 && PODLIFT_X87_USUALLY(is_narrow(value) && passes_gate(value.hi) && value.hi > 0))
            return {{__builtin_sqrt(value.hi)}, precision};
        const Value root = tiers::square_root(state, value.hi, value.lo);
        finish_fallback();
        return {root, precision};
    }

    PODLIFT_X87_INLINE unsigned compare(Comparison comparison, Value a, Value b) {
        if (!PODLIFT_X87_USUALLY(is_narrow(a) && is_narrow(b))) {
            const unsigned order = tiers::compare(state, comparison, a.hi, a.lo, b.hi, b.lo);
            trap_if_unmasked();
            return order;
        }
        return (a.hi < b.hi ? status::less : 0) | (a.hi == b.hi ? status::equal : 0);
    }

    State& state; // has the control word, and the status word but for C1 and TOP
    DeferredC1 c1;

private:
    static constexpr unsigned precision = precision_of(Mode);
    static constexpr Rounding rounding = rounding_of(Mode);

    template <bool Loads>
    PODLIFT_X87_INLINE Value read_unusual(auto source) {
        if constexpr (!Loads) return operand(source);
        const Value value = load(state, source);
        trap_if_unmasked();
        return value;
    }

    template <class T>
    PODLIFT_X87_INLINE void convert_slowly(Value value, T& result) {
        const Converted<T> converted = convert<T>(state, value.hi, value.lo);
        result = converted.value;
        c1 = converted.rounded_up;
        finish_fallback();
    }

    template <class T>
    PODLIFT_X87_INLINE void round_wide(Value value, T& result) {
        const Attempt<T> quick = attempt(value, rounding, T{});
        if (!PODLIFT_X87_USUALLY(gate_ != 0 && quick.succeeded)) return convert_slowly(value, result);
        result = quick.value;
        c1 = quick.has_grown(value.hi);
    }

    PODLIFT_X87_INLINE bool passes_gate(double result) const {
        return PODLIFT_X87_USUALLY(size_of(result) - smallest_size < gate_);
    }

    template <Operation Op>
    PODLIFT_X87_INLINE static unsigned reach_of(unsigned a, unsigned b) {
        const unsigned reach = Op == Operation::div ? any_reach : Op == Operation::mul ? a + b : (a > b ? a : b) + 1;
        return reach < any_reach ? reach : any_reach;
    }

    template <Operation Op>
    PODLIFT_X87_INLINE bool try_inline(const Register& a, const Register& b, unsigned width, unsigned reach,
                                       Value& result) const {
        const bool is_exact_double = Op == Operation::mul && width < precision && width <= 53;
        // This comes first, so that the operands need not outlive the calculation.
        if (reach < any_reach && !PODLIFT_X87_USUALLY(gate_ != 0)) return false;
        bool is_certain = false;
        if (Mode == nearest_53 || is_exact_double) {
            is_certain = try_53_bits<Op>(a, b, result.hi);
        } else if constexpr (precision == 24) {
            is_certain = try_24_bits<Mode, Op>(a, b, result.hi);
        } else if constexpr (Mode != nearest_53) {
            return try_pairs<Mode, Op>(a, b, result) && passes_gate(result.hi);
        }
        if (reach < any_reach) return is_certain;
        // A sum cannot be too small, and may be zero.
        const bool is_sum = Op == Operation::add || Op == Operation::sub;
        return is_certain && (is_sum ? PODLIFT_X87_USUALLY(size_of(result.hi) < gate_) : passes_gate(result.hi));
    }

    // The width of the range of results that host doubles may give: zero shuts them out, at no cost to the range test.
    std::uint32_t gate_ = 0;
    std::uint32_t open_gate_ = size_range;
    bool may_trap_ = false; // everything is masked at entry
};

} // namespace podlift::x87::tiers
