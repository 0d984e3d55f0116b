#include "x87/reference.hpp"

namespace podlift::x87 {
namespace {

constexpr unsigned stack_underflow = status::invalid | status::stack_fault;
constexpr unsigned stack_overflow = stack_underflow | status::c1;

unsigned class_codes(soft::Number number) {
    switch (number.kind) {
    case soft::Kind::finite: return number.denormal ? status::c3 | status::c2 : status::c2;
    case soft::Kind::zero: return status::c3;
    case soft::Kind::infinity: return status::c2 | status::c0;
    case soft::Kind::quiet_nan:
    case soft::Kind::signalling_nan: return status::c0;
    case soft::Kind::empty: return status::c3 | status::c0;
    case soft::Kind::unsupported: break;
    }
    return 0;
}

} // namespace

soft::Number Reference::operand(Slot slot) const {
    return state_.is_empty(slot.index) ? Number{} : soft::unpack(state_.st(slot.index));
}

void Reference::report(Context context, unsigned defined) {
    state_.status = (state_.status & ~defined) | context.raised;
    if (!masks_everything(context.control)) wait();
}

Float80 Reference::read(Context& context, Slot slot) const {
    if (!state_.is_empty(slot.index)) return state_.st(slot.index);
    context.raised |= stack_underflow;
    return soft::indefinite;
}

Reference& Reference::write(Slot slot, Float80 value) {
    state_.st(slot.index) = value;
    state_.occupied |= 1 << state_.physical(slot.index);
    return *this;
}

void Reference::rotate(int steps) {
    state_.status = (state_.status & ~status::top) | state_.physical(steps) << status::top_shift;
}

Reference& Reference::push_result(Context context, Float80 value) {
    if (!state_.is_empty(7)) {
        if ((context.raised & status::stack_fault) == 0) context.raised = stack_overflow;
        value = soft::indefinite;
    }
    report(context);
    rotate(-1);
    return write(st0, value);
}

Reference& Reference::push_value(Float80 value) { return push_result(begin(), value); }

Reference& Reference::push_number(Number number) {
    Context context = begin();
    const bool is_normal = number.is_finite() && !number.denormal;
    const Float80 value = is_normal ? soft::encode(number.negative, number.exponent + soft::bias, number.significand)
                                    : soft::load(context, number);
    return push_result(context, value);
}

Reference& Reference::push(Slot source) {
    Context context = begin();
    const Float80 value = read(context, source);
    return push_result(context, value);
}

Reference& Reference::push(Constant constant) { return push_value(soft::constant(state_.control, constant)); }

Reference& Reference::pop() {
    state_.occupied &= ~(1 << state_.top());
    rotate(1);
    return *this;
}

void Reference::convert_top(Float80& result) {
    Context context = begin();
    result = read(context, st0);
    report(context);
}

Reference& Reference::store(Slot destination) {
    Float80 value;
    convert_top(value);
    return write(destination, value);
}

Reference& Reference::store_unchecked(Slot destination) {
    if (!state_.is_empty(0)) return store(destination);
    report(begin());
    return *this;
}

Reference& Reference::move_if(bool condition, Slot source) {
    Context context = begin();
    const Float80 kept = read(context, st0), moved = read(context, source);
    const bool underflowed = context.raised != 0;
    report(context, underflowed ? status::c1 : 0);
    return write(st0, underflowed ? soft::indefinite : condition ? moved : kept);
}

Reference& Reference::xch(Slot other) {
    Context context = begin();
    const Float80 a = read(context, st0), b = read(context, other);
    report(context);
    return write(st0, b).write(other, a);
}

Reference& Reference::change_sign(unsigned keep, unsigned flip) {
    Float80 value;
    convert_top(value);
    if (!state_.is_empty(0)) value.sign_exponent = (value.sign_exponent & keep) ^ flip;
    return write(st0, value);
}

Reference& Reference::abs() { return change_sign(~soft::sign_bit, 0); }

Reference& Reference::chs() { return change_sign(~0U, soft::sign_bit); }

Reference& Reference::calculate(Operation operation, Slot destination, Number source) {
    Context context = begin();
    const Float80 result = soft::calculate(context, operation, operand(destination), source);
    report(context);
    return write(destination, result);
}

Reference& Reference::compare_to_codes(Comparison comparison, Number source) {
    Context context = begin();
    const unsigned codes = soft::compare(context, comparison, operand(st0), source);
    context.raised |= codes;
    report(context, status::conditions);
    return *this;
}

unsigned Reference::order(Comparison comparison, Slot source) {
    Context context = begin();
    const unsigned codes = soft::compare(context, comparison, operand(st0), operand(source));
    report(context, (context.raised & status::stack_fault) != 0 ? status::c1 : 0);
    return codes;
}

Reference& Reference::tst() { return compare_to_codes(Comparison::ordered, soft::unpack(soft::zero(false))); }

Reference& Reference::xam() {
    const bool negative = (state_.st(0).sign_exponent & soft::sign_bit) != 0;
    report({state_.control, class_codes(operand(st0)) | (negative ? status::c1 : 0)}, status::conditions);
    return *this;
}

Reference& Reference::replace_top(Float80 (*function)(Context&, Number)) {
    Context context = begin();
    const Float80 result = function(context, operand(st0));
    report(context);
    return write(st0, result);
}

Reference& Reference::replace_both(Float80 (*function)(Context&, Number, Number)) {
    Context context = begin();
    const Float80 result = function(context, operand(st1), operand(st0));
    report(context);
    return write(st1, result).pop();
}

Reference& Reference::split_top(soft::Pair (*function)(Context&, Number)) {
    Context context = begin();
    soft::Pair result{soft::indefinite, soft::indefinite};
    if (state_.is_empty(0) || state_.is_empty(7)) {
        result = function(context, operand(st0));
    } else {
        context.raised = stack_overflow;
    }
    report(context);
    rotate(-1);
    return write(st1, result.replaced).write(st0, result.pushed);
}

Reference& Reference::sqrt() { return replace_top(soft::square_root); }

Reference& Reference::rndint() { return replace_top(soft::round_to_whole); }

Reference& Reference::xtract() { return split_top(soft::extract); }

Reference& Reference::scale() {
    Context context = begin();
    const Float80 result = soft::scale(context, operand(st0), operand(st1));
    report(context);
    return write(st0, result);
}

Reference& Reference::remainder(Rounding quotient_rounding) {
    Context context = begin();
    const Float80 result = soft::partial_remainder(context, operand(st0), operand(st1), quotient_rounding);
    const bool has_quotient = soft::unpack(result).is_number();
    report(context, has_quotient ? status::conditions : status::c1 | status::c2);
    return write(st0, result);
}

Reference& Reference::prem() { return remainder(Rounding::chop); }

Reference& Reference::prem1() { return remainder(Rounding::nearest); }

// An angle that is too large sets C2 and stays where it is. A stack overflow comes first.
bool Reference::accept_angle(bool pushes) {
    const bool refused = soft::is_out_of_range(operand(st0)) && (!pushes || state_.is_empty(7));
    report({state_.control, refused ? status::c2 : 0}, status::c1 | status::c2);
    return !refused;
}

Reference& Reference::sin() { return accept_angle(false) ? replace_top(soft::sine) : *this; }

Reference& Reference::cos() { return accept_angle(false) ? replace_top(soft::cosine) : *this; }

Reference& Reference::sincos() { return accept_angle(true) ? split_top(soft::sine_and_cosine) : *this; }

Reference& Reference::ptan() { return accept_angle(true) ? split_top(soft::tangent) : *this; }

Reference& Reference::patan() { return replace_both(soft::arctangent); }

Reference& Reference::f2xm1() { return replace_top(soft::exp2_minus_1); }

Reference& Reference::yl2x() { return replace_both(soft::y_log2); }

Reference& Reference::yl2xp1() { return replace_both(soft::y_log2_1_plus); }

Reference& Reference::wait() {
    const auto unmasked = static_cast<std::uint16_t>(state_.status & ~state_.control & status::exceptions);
    if (unmasked == 0) return *this;
    state_.status |= status::summary | status::busy;
    throw UnmaskedException{unmasked};
}

Reference& Reference::set_control_word(std::uint16_t control) {
    state_.control = as_loaded(control);
    state_.status &= ~(status::summary | status::busy);
    return wait();
}

Reference& Reference::clex() {
    state_.status &= status::conditions | status::top;
    return *this;
}

// The registers keep their bits, but stay at their physical numbers.
Reference& Reference::init() {
    state_.control = State{}.control;
    state_.status = 0;
    state_.occupied = 0;
    return *this;
}

Reference& Reference::free(Slot slot) {
    report(begin());
    state_.occupied &= ~(1 << state_.physical(slot.index));
    return *this;
}

Reference& Reference::incstp() {
    report(begin());
    rotate(1);
    return *this;
}

Reference& Reference::decstp() {
    report(begin());
    rotate(-1);
    return *this;
}

} // namespace podlift::x87
