#include "harness/engines/unicorn/unicorn_fpu.hpp"

#include <cstring>

#include "x87/fpu.hpp"

namespace podlift::harness {
namespace {

using lifter::Kind;

using enum lifter::X87Form::Operands;
namespace status = x87::status;

constexpr u16 kept_by_unicorn = status::top | status::c0 | status::c2 | status::c3;
constexpr u16 invalid_operation = 0x1, stack_fault = 0x40, rounding_control = 0xc00;

// Unnormals, pseudo-infinities, pseudo-NaNs and pseudo-denormals: the integer bit contradicts the exponent.
bool is_odd_encoding(const x87::Float80& value) {
    return (value.significand >> 63 != 0) == ((value.sign_exponent & 0x7fff) == 0);
}

bool has_odd_operand(const X87Step& step, const x87::State& fpu) {
    const auto is_odd = [&](unsigned i) { return !fpu.is_empty(i) && is_odd_encoding(fpu.st(i)); };
    return step.form->reads > 0 && (is_odd(0) || is_odd(step.slot.value_or(0)));
}

} // namespace

x87::State UnicornFpu::read() const {
    x87::State state = cpu_.fpu();
    state.status = (state.status & kept_by_unicorn) | (shadow_.fpu.status & ~kept_by_unicorn);
    for (unsigned n = 0; n < 8; ++n) {
        if ((written_by_mmx_ >> n & 1) != 0) state.registers[n].sign_exponent = 0xffff;
    }
    return state;
}

void UnicornFpu::write(const x87::State& state) {
    cpu_.set_fpu(state);
    shadow_.fpu = state;
    written_by_mmx_ = 0;
}

std::optional<Deviation> UnicornFpu::deviation_of(const X87Step& step) {
    if (step.is_transcendental()) return Deviation::transcendental;
    if (step.form->operands == image) return Deviation::environment;
    switch (step.form->kind) {
    case Kind::fprem:
    case Kind::fprem1: return Deviation::remainder;
    case Kind::fscale: return Deviation::scale;
    case Kind::fxtract: return Deviation::extract;
    case Kind::fbstp: return Deviation::bcd_store;
    case Kind::fincstp:
    case Kind::fdecstp: return Deviation::stack_rotation;
    default: return std::nullopt;
    }
}

bool UnicornFpu::follow(const X87Step& step, std::optional<Deviation> known) {
    if (written_by_mmx_ != 0) write(read());
    X87Step::Operand operand;
    if (step.memory && !step.stores) memory_.read(step.memory->evaluate(cpu_), {operand.data(), step.memory->size()});
    if (const auto deviation = known ? known : predict(step, operand)) {
        ++corrections_[*deviation];
        return false;
    }
    ++corrections_[Deviation::x87_status];
    if (step.form->kind == Kind::fnstsw) {
        cpu_.set_status_word((cpu_.status_word() & kept_by_unicorn) | (shadow_.fpu.status & ~kept_by_unicorn));
    }
    return true;
}

// Advances the shadow, unless it finds a deviation. Then only the status must survive: the rest is read again.
std::optional<Deviation> UnicornFpu::predict(const X87Step& step, X87Step::Operand& operand) {
    x87::State& fpu = shadow_.fpu;
    const Kind kind = step.form->kind;
    const bool moves = kind == Kind::fld || step.form->method == "store" || kind == Kind::fstpnce;
    if (step.form->operands == constant && (fpu.control & rounding_control) != 0) return Deviation::constant;
    if (moves && step.slot && step.form->reads > 0 && (fpu.is_empty(*step.slot) || fpu.is_empty(0)))
        return Deviation::x87_empty_destination;
    if (has_odd_operand(step, fpu)) return Deviation::x87_odd_operand;
    if (kind == Kind::fsqrt && fpu.st(0).sign_exponent >> 15 != 0) return Deviation::x87_odd_operand;
    if (step.form->operands == conditional_move) shadow_.flags = cpu_.flags();

    // The flags are sticky, so they are set aside to see what this instruction raises.
    const u16 before = fpu.status;
    const bool computes = step.form->reads > 0 || step.form->growth() > 0;
    const u16 set_aside = computes ? before & (invalid_operation | stack_fault) : 0;
    fpu.status &= ~set_aside;
    std::optional<Deviation> found;
    try {
        step.apply(shadow_, operand);
    } catch (const x87::UnmaskedException&) {
        found = Deviation::x87_unmasked;
    }
    if (!found && computes && (fpu.status & stack_fault) != 0) found = Deviation::x87_stack_fault;
    const bool is_invalid = computes && (fpu.status & invalid_operation) != 0;
    if (!found && is_invalid && ((moves && step.form->operands == real) || kind == Kind::fsqrt)) {
        found = Deviation::x87_odd_operand;
    }
    if (!found && kind == Kind::fldcw && std::memcmp(operand.data(), &fpu.control, 2) != 0)
        found = Deviation::control_word;
    fpu.status = found ? before : fpu.status | set_aside;
    return found;
}

void UnicornFpu::follow_mmx(const lifter::Operation& instruction) {
    x87::Reference shadow(shadow_.fpu);
    if (instruction.kind == Kind::emms) {
        shadow.emms();
        cpu_.set_status_word(cpu_.status_word() & ~status::top);
        ++corrections_[Deviation::emms];
        return;
    }
    shadow.enter_mmx();
    const lifter::Operand& destination = instruction.operands[0];
    if (!destination.reg.is_mmx()) return;
    written_by_mmx_ |= 1 << (destination.reg.number);
    ++corrections_[Deviation::mmx_exponent];
}

std::optional<Outcome> UnicornFpu::replace(const X87Step& step, Cpu& cpu) {
    X87Step::Operand operand{};
    const Address address = step.memory ? step.memory->evaluate(RegistersOf{cpu}) : 0;
    const std::span<u8> bytes(operand.data(), step.memory ? step.memory->size() : 0);
    if (step.stores ? !memory_.can_write(address, bytes.size()) : !memory_.read(address, bytes))
        return Outcome{Reason::memory, address};
    try {
        step.apply(cpu, operand);
    } catch (const x87::UnmaskedException& exception) {
        return Outcome{Reason::x87_exception, exception.flags};
    }
    if (step.stores) memory_.write(address, bytes);
    return std::nullopt;
}

} // namespace podlift::harness
