#pragma once

#include "x87/tiers/fallback.hpp"

namespace podlift::x87::tiers {

// Where a value came from. This is nearly always a constant to the compiler, which then drops the tests that it rules
// out.
enum class Origin : std::uint8_t {
    rounded,      // no wider than the precision now in force, or than a double
    long_integer, // a 64-bit integer
    unknown,
};

// While the gate is open, a value with a reach of r is a double, a multiple of 2^-r, and at most 2^r. A result whose
// reach is within the range needs no test. Like the origin, this is nearly always a constant to the compiler.
inline constexpr unsigned integer_reach = 32, float_reach = 149, any_reach = largest_exponent;

// It is copied field by field, which keeps a compiler from treating it as a block of memory.
struct Register {
    PODLIFT_X87_INLINE Register(Value value, Origin origin = Origin::unknown, unsigned reach = any_reach)
        : value{value.hi, value.lo}, origin(origin), reach(reach) {}
    PODLIFT_X87_INLINE Register(const Register& other) : Register(other.value, other.origin, other.reach) {}
    PODLIFT_X87_INLINE Register& operator=(const Register& other) {
        value.hi = other.value.hi;
        value.lo = other.value.lo;
        origin = other.origin;
        reach = other.reach;
        return *this;
    }

    Value value;
    Origin origin;
    unsigned reach;
};

// The inline paths of the fast model: what happens to values, wherever on the stack they are.
class Unit {
public:
    PODLIFT_X87_INLINE explicit Unit(State& state) : state(state), c1((state.status & status::c1) != 0) {
        update_gate();
    }

    PODLIFT_X87_INLINE void reload() {
        c1 = (state.status & status::c1) != 0;
        adopt_control_word();
    }

    // After this no register may keep its origin or its reach.
    PODLIFT_X87_INLINE void adopt_control_word() {
        may_trap_ = true;
        forget_boxes();
        update_gate();
    }

    // For when no register has a reach.
    PODLIFT_X87_INLINE void forget_boxes() { open_gate_ = size_range; }

    PODLIFT_X87_INLINE void update_gate() { gate_ = is_settled_at(state, 53) ? open_gate_ : 0; }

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
        if (PODLIFT_X87_USUALLY(is_normal))
            return {{__builtin_bit_cast(float, source.bits)}, Origin::rounded, float_reach};
        if (source.bits << 1 == 0) return {{from_bits(std::uint64_t{source.bits} << 32)}, Origin::rounded, float_reach};
        // It may be boxed. The gate stays shut for as long as it is around, so that its reach can be a constant.
        gate_ = open_gate_ = 0;
        return {read_unusual<Loads>(source), Origin::rounded, float_reach};
    }
    template <bool Loads>
    PODLIFT_X87_INLINE Register read(Float64 source) {
        const double value = from_bits(source.bits);
        if (PODLIFT_X87_USUALLY(is_in_range(value)) || is_zero(value)) return {{value}, Origin::rounded};
        return {read_unusual<Loads>(source), Origin::rounded};
    }
    template <bool>
    PODLIFT_X87_INLINE Register read(std::int32_t source) {
        return {{static_cast<double>(source)}, Origin::rounded, integer_reach};
    }
    template <bool>
    PODLIFT_X87_INLINE Register read(std::int64_t source) {
        return {from_integer(source), Origin::long_integer};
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
        if (!PODLIFT_X87_USUALLY(is_narrow(value))) return convert_slowly(value, result);
        result.bits = bits_of(value.hi);
        c1 = false;
    }
    PODLIFT_X87_INLINE void write(const Register& source, Float32& result) {
        const Value value = source.value;
        const bool fits = source.reach <= 126 || PODLIFT_X87_USUALLY(fits_float(value.hi));
        if (!PODLIFT_X87_USUALLY(gate_ != 0 && is_not_wide(source) && fits)) return convert_slowly(value, result);
        const auto nearest = static_cast<float>(value.hi);
        result.bits = __builtin_bit_cast(std::uint32_t, nearest);
        c1 = __builtin_fabs(nearest) > __builtin_fabs(value.hi);
    }
    PODLIFT_X87_INLINE void write(const Register& source, std::int32_t& result) {
        const Value value = source.value;
        if (!PODLIFT_X87_USUALLY(gate_ != 0 && is_not_wide(source) && size_of(value.hi) < size_of_power(30)))
            return convert_slowly(value, result);
        const double aligned = value.hi + 0x1.8p52;
        result = static_cast<std::int32_t>(bits_of(aligned));
        c1 = __builtin_fabs(aligned - 0x1.8p52) > __builtin_fabs(value.hi);
    }
    PODLIFT_X87_INLINE void write(const Register& source, auto& result) { convert_slowly(source.value, result); }

    // `ByFloat` says that b is a float from memory.
    template <Operation Op, bool ByFloat = false>
    PODLIFT_X87_INLINE Register calculate(const Register& a, const Register& b) {
        c1 = rounds_up(Op, state.control, a.value.hi, a.value.lo, b.value.hi, b.value.lo);
        double result = 0;
        const unsigned reach = reach_of<Op>(a.reach, b.reach);
        if (PODLIFT_X87_USUALLY(try_doubles<Op, ByFloat>(a, b, reach, result)))
            return {{result}, Origin::rounded, reach};
        const Returned value = tiers::calculate<Op>(state, a.value.hi, a.value.lo, b.value.hi, b.value.lo);
        finish_fallback();
        return {{__real__ value, __imag__ value}, Origin::rounded, reach};
    }

    PODLIFT_X87_INLINE Register square_root(Value value) {
        c1 = root_rounds_up(state.control, value.hi, value.lo);
        if (PODLIFT_X87_USUALLY(is_narrow(value) && passes_gate(value.hi) && value.hi > 0))
            return {{__builtin_sqrt(value.hi)}, Origin::rounded};
        const Value root = tiers::square_root(state, value.hi, value.lo);
        finish_fallback();
        return {root, Origin::rounded};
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
    bool c1 = false;

private:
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

    // While the gate is open, a rounded value is narrow or boxed, and a box makes the result a NaN.
    PODLIFT_X87_INLINE static bool is_not_wide(const Register& a) {
        return a.origin == Origin::rounded || PODLIFT_X87_USUALLY(is_narrow(a.value));
    }

    PODLIFT_X87_INLINE bool passes_gate(double result) const {
        return PODLIFT_X87_USUALLY(size_of(result) - smallest_size < gate_);
    }

    template <Operation Op>
    PODLIFT_X87_INLINE static unsigned reach_of(unsigned a, unsigned b) {
        const unsigned reach = Op == Operation::div ? any_reach : Op == Operation::mul ? a + b : (a > b ? a : b) + 1;
        return reach < any_reach ? reach : any_reach;
    }

    template <Operation Op, bool ByFloat>
    PODLIFT_X87_INLINE bool try_doubles(const Register& a, const Register& b, unsigned reach, double& result) const {
        const Value x = a.value, y = Op == Operation::sub ? Value{-b.value.hi, -b.value.lo} : b.value;
        if (reach < any_reach) {
            result = Op == Operation::mul ? rounded_product(x.hi, y.hi) : x.hi + y.hi;
            return PODLIFT_X87_USUALLY(gate_ != 0);
        }
        if constexpr (Op == Operation::add || Op == Operation::sub) {
            if (a.origin == Origin::long_integer)
                return passes_gate(result = wide_sum(x.hi, x.lo, y.hi)) && is_not_wide(b);
            if (b.origin == Origin::long_integer)
                return passes_gate(result = wide_sum(y.hi, y.lo, x.hi)) && is_not_wide(a);
            // A sum cannot be too small, and may be zero.
            result = x.hi + y.hi;
            return PODLIFT_X87_USUALLY(size_of(result) < gate_) && is_not_wide(a) && is_not_wide(b);
        } else {
            if (ByFloat && Op == Operation::mul && a.origin == Origin::long_integer) {
                result = wide_product(x.hi, x.lo, y.hi);
                return passes_gate(result);
            }
            result = Op == Operation::mul ? rounded_product(x.hi, y.hi) : x.hi / y.hi;
            return passes_gate(result) && is_not_wide(a) && is_not_wide(b);
        }
    }

    // Rounded once, or zero if that is not certain.
    static double wide_sum(double hi, double lo, double narrow) {
        const Value high = two_sum(hi, narrow);
        const double low = high.lo + lo;
        return low - high.lo == lo && low - lo == high.lo ? high.hi + low : 0;
    }

    // Rounded once: with a factor of 24 bits, every step but the first and the last is exact.
    static double wide_product(double hi, double lo, double factor) {
        const Value parts = split(hi);
        const double high = rounded_product(hi, factor);
        return high + (((parts.hi * factor - high) + parts.lo * factor) + lo * factor);
    }

    // The width of the range of results that host doubles may give: zero shuts them out, at no cost to the range test.
    std::uint32_t gate_ = 0;
    std::uint32_t open_gate_ = size_range;
    bool may_trap_ = false; // everything is masked at entry
};

} // namespace podlift::x87::tiers
