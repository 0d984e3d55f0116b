#pragma once

#include <utility>

#include "x87/tiers/unit.hpp"

namespace podlift::x87 {

// The x87 for a routine that finds `Inputs` values on the stack and adds at most `Peak`. Its methods are Reference's.
// The stack is an array that shifts, every index is a constant and every method is inlined, so the compiler keeps it
// in registers. Nothing here may pass a member's address to a function that is not inlined.
// It is exact under any control word, and fastest under this one.
template <unsigned Inputs, unsigned Peak, unsigned Control = 0x27f>
class Fast {
    static_assert(Inputs + Peak <= 8);

public:
    PODLIFT_X87_INLINE static bool can_enter(const State& state) {
        return masks_everything(state.control) && tiers::has_shape(state, Inputs, Peak);
    }

    PODLIFT_X87_INLINE explicit Fast(State& state) : Fast(state, std::make_integer_sequence<unsigned, slots>{}) {}

    // Paths meet here, so what is known of the values would no longer be constant, and would cost more than it saves.
    PODLIFT_X87_INLINE bool allows(unsigned values, unsigned room) {
        forget_widths();
        return depth_ >= values && depth_ + room <= capacity;
    }

    PODLIFT_X87_INLINE void spill() {
        State& state = unit_.state;
        state.status = (state.status & ~status::c1) | (unit_.c1 ? status::c1 : 0);
        if (depth_ == 0 && spilled_depth_ == 0) return;
        Value values[slots];
        copy_out(values);
        tiers::write_stack(state, spilled_depth_, values, depth_);
        spilled_depth_ = depth_;
    }

    PODLIFT_X87_INLINE void reload() {
        const State& state = unit_.state;
        unit_.reload();
        Value values[slots];
        const bool is_empty = state.top() == bottom_ && tiers::has_shape(state, 0, capacity);
        depth_ = spilled_depth_ = is_empty ? 0 : tiers::read_stack(state, bottom_, values, capacity);
        copy_in(values);
    }

    PODLIFT_X87_INLINE Fast& push(const auto& source) { return push_register(read<true>(source)); }
    PODLIFT_X87_INLINE Fast& push(Constant constant) {
        if (constant == Constant::one) return push_register({{1}, 1, 0});
        if (constant == Constant::zero) return push_register({{0}, 1, 0});
        return push_register({tiers::to_value(soft::constant(control_word(), constant))});
    }
    PODLIFT_X87_INLINE Fast& pop() {
        at(st0);
        if (--depth_ == 0) unit_.forget_boxes();
        shift_up();
        return *this;
    }

    template <unsigned I>
    PODLIFT_X87_INLINE Fast& store(St<I> destination) {
        at(destination) = at(st0);
        return clear_c1();
    }
    template <MemoryOperand Cell>
    PODLIFT_X87_INLINE Fast& store(const Cell& destination) {
        typename Cell::Value value{};
        unit_.write(at(st0), value);
        destination.store(value);
        return *this;
    }
    PODLIFT_X87_INLINE Fast& store_unchecked(auto destination) { return store(destination); }

    PODLIFT_X87_INLINE Fast& add(auto to, const auto& source) { return apply<Operation::add>(to, source); }
    PODLIFT_X87_INLINE Fast& sub(auto to, const auto& source) { return apply<Operation::sub>(to, source); }
    PODLIFT_X87_INLINE Fast& mul(auto to, const auto& source) { return apply<Operation::mul>(to, source); }
    PODLIFT_X87_INLINE Fast& div(auto to, const auto& source) { return apply<Operation::div>(to, source); }
    PODLIFT_X87_INLINE Fast& subr(auto to, const auto& source) { return reverse<Operation::sub>(to, source); }
    PODLIFT_X87_INLINE Fast& divr(auto to, const auto& source) { return reverse<Operation::div>(to, source); }

    PODLIFT_X87_INLINE Fast& compare(const auto& source) { return set_codes(order(Comparison::ordered, source)); }
    PODLIFT_X87_INLINE Fast& compare_unordered(const auto& source) {
        return set_codes(order(Comparison::unordered, source));
    }
    PODLIFT_X87_INLINE Fast& compare(auto& flags, auto source) {
        set_flags(flags, order(Comparison::ordered, source));
        return *this;
    }
    PODLIFT_X87_INLINE Fast& compare_unordered(auto& flags, auto source) {
        set_flags(flags, order(Comparison::unordered, source));
        return *this;
    }
    PODLIFT_X87_INLINE Fast& tst() { return set_codes(unit_.compare(Comparison::ordered, at(st0).value, {})); }

    PODLIFT_X87_INLINE Fast& move_if(bool condition, auto source) {
        const Register moved = at(source);
        if (condition) at(st0) = moved;
        return *this;
    }
    PODLIFT_X87_INLINE Fast& xch(auto other) {
        const Register moved = at(other);
        at(other) = at(st0);
        at(st0) = moved;
        return clear_c1();
    }
    PODLIFT_X87_INLINE Fast& chs() {
        Value& value = at(st0).value;
        value = PODLIFT_X87_USUALLY(tiers::is_narrow(value)) ? Value{-value.hi} : tiers::negated(value.hi, value.lo);
        return clear_c1();
    }
    PODLIFT_X87_INLINE Fast& abs() {
        Value& value = at(st0).value;
        if (!tiers::is_narrow(value)) [[unlikely]]
            return __builtin_signbit(value.hi) ? chs() : clear_c1();
        value.hi = __builtin_fabs(value.hi);
        return clear_c1();
    }
    PODLIFT_X87_INLINE Fast& sqrt() {
        at(st0) = unit_.square_root(at(st0).value);
        return *this;
    }
    PODLIFT_X87_INLINE Fast& rndint() {
        const double hi = at(st0).value.hi, lo = at(st0).value.lo;
        if (tiers::size_of(hi) >= tiers::size_of_power(50)) return delegate<1, 1>(&Reference::rndint);
        const auto whole = tiers::round_to_small_whole(unit_.state, hi, lo);
        at(st0) = {{whole.value}, 53};
        unit_.c1 = whole.rounded_up;
        unit_.finish_fallback();
        return *this;
    }

    PODLIFT_X87_INLINE Fast& xam() { return delegate<1, 1>(&Reference::xam); }
    PODLIFT_X87_INLINE Fast& scale() { return delegate<2, 2>(&Reference::scale); }
    PODLIFT_X87_INLINE Fast& xtract() { return delegate<1, 2>(&Reference::xtract); }
    PODLIFT_X87_INLINE Fast& prem() { return delegate<2, 2>(&Reference::prem); }
    PODLIFT_X87_INLINE Fast& prem1() { return delegate<2, 2>(&Reference::prem1); }
    PODLIFT_X87_INLINE Fast& sin() { return delegate<1, 1>(&Reference::sin); }
    PODLIFT_X87_INLINE Fast& cos() { return delegate<1, 1>(&Reference::cos); }
    PODLIFT_X87_INLINE Fast& patan() { return delegate<2, 1>(&Reference::patan); }
    PODLIFT_X87_INLINE Fast& f2xm1() { return delegate<1, 1>(&Reference::f2xm1); }
    PODLIFT_X87_INLINE Fast& yl2x() { return delegate<2, 1>(&Reference::yl2x); }
    PODLIFT_X87_INLINE Fast& yl2xp1() { return delegate<2, 1>(&Reference::yl2xp1); }

    PODLIFT_X87_INLINE std::uint16_t status_word() const {
        const unsigned top = unit_.state.physical(spilled_depth_ - depth_);
        return (unit_.state.status & ~(status::c1 | status::top)) | (unit_.c1 ? status::c1 : 0) |
               top << status::top_shift;
    }
    PODLIFT_X87_INLINE std::uint16_t control_word() const { return unit_.state.control; }
    PODLIFT_X87_INLINE Fast& set_control_word(std::uint16_t control) {
        unit_.state.control = as_loaded(control);
        unit_.adopt_control_word();
        unit_.trap_if_unmasked();
        forget_widths();
        return *this;
    }
    PODLIFT_X87_INLINE Fast& clex() {
        Reference(unit_.state).clex();
        unit_.update_gate();
        return *this;
    }
    // No unmasked exception is ever pending: it was thrown when it arose.
    PODLIFT_X87_INLINE Fast& wait() { return *this; }
    PODLIFT_X87_INLINE Fast& nop() { return *this; }

private:
    using Register = tiers::Register;
    using Value = tiers::Value;

    static constexpr unsigned capacity = Inputs + Peak, slots = capacity > 0 ? capacity : 1;

    template <unsigned... I>
    PODLIFT_X87_INLINE Fast(State& state, std::integer_sequence<unsigned, I...>)
        : unit_(state),
          stack_{Register(I < Inputs ? tiers::to_value(state.st(I)) : Value{})...},
          bottom_(state.physical(Inputs)) {}

    template <unsigned I>
    PODLIFT_X87_INLINE Register& at(St<I>) {
        if (I >= depth_) tiers::exceed_depth();
        return stack_[I < slots ? I : 0];
    }

    template <bool Loads, unsigned I>
    PODLIFT_X87_INLINE Register read(St<I> source) {
        return at(source);
    }
    template <bool Loads>
    PODLIFT_X87_INLINE Register read(const MemoryOperand auto& source) {
        return unit_.template read<Loads>(source.load());
    }

    PODLIFT_X87_INLINE Fast& clear_c1() {
        unit_.c1 = false;
        return *this;
    }

    PODLIFT_X87_INLINE Fast& push_register(const Register& pushed) {
        if (depth_ >= capacity) tiers::exceed_depth();
        ++depth_;
        shift_down();
        stack_[0] = pushed;
        return clear_c1();
    }

    template <Operation Op>
    PODLIFT_X87_INLINE Fast& apply(auto to, const auto& source) {
        at(to) = unit_.template calculate<Op>(at(to), read<false>(source));
        return *this;
    }
    template <Operation Op>
    PODLIFT_X87_INLINE Fast& reverse(auto to, const auto& source) {
        at(to) = unit_.template calculate<Op>(read<false>(source), at(to));
        return *this;
    }

    PODLIFT_X87_INLINE unsigned order(Comparison comparison, const auto& source) {
        return unit_.compare(comparison, at(st0).value, read<false>(source).value);
    }
    PODLIFT_X87_INLINE Fast& set_codes(unsigned codes) {
        unit_.state.status = (unit_.state.status & ~status::conditions) | codes;
        return clear_c1();
    }

    // Leaves an instruction that replaces `Takes` values by `Gives` to the reference model.
    template <unsigned Takes, unsigned Gives>
    PODLIFT_X87_INLINE Fast& delegate(Reference& (Reference::*instruction)()) {
        Value values[2] = {at(st0).value, at(St<Takes - 1>{}).value};
        if constexpr (Gives > Takes) push_register(Value{});
        if constexpr (Gives < Takes) pop();
        unit_.c1 = tiers::run_reference(unit_.state, instruction, values, Takes);
        unit_.update_gate();
        at(st0) = {values[0]};
        if constexpr (Gives == 2) at(st1) = {values[1]};
        return *this;
    }

    // These recurse instead of looping: a variable index, even in a loop unrolled later, would keep the array in
    // memory.
    template <unsigned I = slots - 1>
    PODLIFT_X87_INLINE void shift_down() {
        if constexpr (I > 0) stack_[I] = stack_[I - 1], shift_down<I - 1>();
    }
    template <unsigned I = 1>
    PODLIFT_X87_INLINE void shift_up() {
        if constexpr (I < slots) stack_[I - 1] = stack_[I], shift_up<I + 1>();
    }
    template <unsigned I = 0>
    PODLIFT_X87_INLINE void copy_out(Value* values) const {
        if constexpr (I < slots) {
            if (I < depth_) values[I] = {stack_[I].value.hi, stack_[I].value.lo};
            copy_out<I + 1>(values);
        }
    }
    template <unsigned I = 0>
    PODLIFT_X87_INLINE void copy_in(const Value* values) {
        if constexpr (I < slots) stack_[I] = {values[I]}, copy_in<I + 1>(values);
    }
    template <unsigned I = 0>
    PODLIFT_X87_INLINE void forget_widths() {
        if constexpr (I < slots) stack_[I] = Register(stack_[I].value), forget_widths<I + 1>();
    }

    tiers::Unit<Control & tiers::mode_mask> unit_;
    Register stack_[slots];
    unsigned depth_ = Inputs;
    unsigned spilled_depth_ = Inputs; // of the State's stack
    unsigned bottom_;                 // the physical register below all that the routine uses
};

} // namespace podlift::x87
