#include "tests/x87/judge.hpp"

#include "tests/x87/host.hpp"
#include "x87/soft/rounding.hpp"

namespace podlift::x87::test {
namespace {

using soft::unpack;

void take_status(Situation& expected, const Situation& ours, unsigned bits) {
    expected.fpu.status = (expected.fpu.status & ~bits) | (ours.fpu.status & bits);
}

// The manuals bound a transcendental's error but do not give its last bit, on which C1 depends.
void allow_last_place(const Form& form, Situation& expected, const Situation& ours) {
    if ((expected.fpu.status & status::inexact) == 0) return;
    // Intel allows itself one and a half units with directed rounding.
    const unsigned allowed = host_is_amd() || rounding_of(ours.fpu.control) == Rounding::nearest ? 1 : 2;
    for (unsigned i = 0; i < (form.growth > 0 ? 2 : 1); ++i) {
        if (!unpack(expected.fpu.st(i)).is_number() || steps_between(expected.fpu.st(i), ours.fpu.st(i)) > allowed)
            return;
    }
    for (unsigned i = 0; i < (form.growth > 0 ? 2 : 1); ++i) expected.fpu.st(i) = ours.fpu.st(i);
    take_status(expected, ours, status::c1);
}

bool has_invalid_digit(const Bytes& memory) {
    for (int i = 0; i < 9; ++i) {
        if ((memory[i] & 15) > 9 || memory[i] >> 4 > 9) return true;
    }
    return false;
}

bool has_undefined_result(const Form& form, const Situation& before) {
    const soft::Number a = unpack(before.fpu.st(0)), b = unpack(before.fpu.st(1));
    if (precision_of(before.fpu.control) == 64 && (before.fpu.control & 0x200) == 0) return true;
    if (form.name == "fbld") return has_invalid_digit(before.memory);
    if (form.name == "fstpnce") return before.fpu.is_empty(0);
    if (form.name == "f2xm1") return a.is_finite() && a.exponent >= 0;
    if (form.name == "fyl2xp1") return a.is_infinity() || (a.is_finite() && a.exponent >= -2);
    if (form.is_one_of({"fprem", "fprem1"})) return a.is_finite() && b.is_finite() && a.exponent - b.exponent >= 64;
    return false;
}

unsigned undefined_status(const Form& form, const Situation& before, const Situation& after) {
    using namespace status;
    if (form.is_one_of({"fcom", "fcomp", "fcompp", "ficom", "ficomp", "fucom", "fucompp", "ftst", "fxam", "fninit",
                        "fnsave", "fldenv", "frstor", "emms", "movq"})) {
        return 0;
    }
    if (form.is_one_of({"fcomi", "fucomip", "fcmovb", "ffree", "ffreep", "fnop", "fwait", "fldcw", "fnstcw", "fnstsw",
                        "fnclex", "fnstenv"})) {
        return conditions;
    }
    if (form.is_one_of({"fprem", "fprem1"})) return unpack(after.fpu.st(0)).is_number() ? 0 : conditions;
    // Which of an overflow and an underflow of the stack C1 reports, if one instruction has both.
    const unsigned both_faults = form.growth > 0 && form.reads > 0 && before.fpu.is_empty(form.reads - 1) ? c1 : 0;
    // Whether a result counts as exact, or as tiny, depends on its last bit.
    const unsigned last_bit = form.is_transcendental() ? c1 | inexact | underflow : 0;
    return c0 | c3 | (form.is_one_of({"fsin", "fcos", "fsincos", "fptan"}) ? 0 : c2) | both_faults | last_bit;
}

} // namespace

unsigned steps_between(Float80 a, Float80 b) {
    const auto rank = [](Float80 value) {
        return soft::Uint128{value.sign_exponent} << 63 | (value.significand & ~soft::integer_bit);
    };
    const soft::Uint128 distance = rank(a) > rank(b) ? rank(a) - rank(b) : rank(b) - rank(a);
    return distance > 1000 ? 1000 : static_cast<unsigned>(distance);
}

Situation judge(const Form& form, const Situation& before, const Situation& ours) {
    if (!host_is_amd() && has_undefined_result(form, before)) return ours;
    Situation expected = before;
    form.host(expected);
    if (!host_is_amd()) take_status(expected, ours, undefined_status(form, before, expected));
    if (form.is_transcendental()) allow_last_place(form, expected, ours);
    return expected;
}

Situation on_reference(const Form& form, Situation situation) {
    Reference fpu(situation.fpu);
    form.reference(fpu, situation);
    return situation;
}

} // namespace podlift::x87::test
