#include "lifter/isa/x87_forms.hpp"

#include <algorithm>

namespace podlift::lifter {
namespace {

using enum X87Form::Operands;
using enum X87Form::Needs;

// fcompp and fucompp count as `real`: their encoding names st(1).
constexpr X87Form forms[] = {
    {Kind::fld, "push", real, 0, 0, 1},
    {Kind::fild, "push", integer, 0, 0, 1},
    {Kind::fbld, "push", bcd, 0, 0, 1},
    {Kind::fld1, "one", constant, 0, 0, 1},
    {Kind::fldz, "zero", constant, 0, 0, 1},
    {Kind::fldpi, "pi", constant, 0, 0, 1},
    {Kind::fldl2t, "l2t", constant, 0, 0, 1},
    {Kind::fldl2e, "l2e", constant, 0, 0, 1},
    {Kind::fldlg2, "lg2", constant, 0, 0, 1},
    {Kind::fldln2, "ln2", constant, 0, 0, 1},
    {Kind::fst, "store", real, 1},
    {Kind::fstp, "store", real, 1, 1},
    {Kind::fstpnce, "store_unchecked", real, 1, 1},
    {Kind::fist, "store", integer, 1},
    {Kind::fistp, "store", integer, 1, 1},
    {Kind::fbstp, "store", bcd, 1, 1},
    {Kind::fxch, "xch", real, 1},

    {Kind::fadd, "add", real_arithmetic, 1},
    {Kind::faddp, "add", real_arithmetic, 1, 1},
    {Kind::fiadd, "add", integer_arithmetic, 1},
    {Kind::fsub, "sub", real_arithmetic, 1},
    {Kind::fsubp, "sub", real_arithmetic, 1, 1},
    {Kind::fisub, "sub", integer_arithmetic, 1},
    {Kind::fsubr, "subr", real_arithmetic, 1},
    {Kind::fsubrp, "subr", real_arithmetic, 1, 1},
    {Kind::fisubr, "subr", integer_arithmetic, 1},
    {Kind::fmul, "mul", real_arithmetic, 1},
    {Kind::fmulp, "mul", real_arithmetic, 1, 1},
    {Kind::fimul, "mul", integer_arithmetic, 1},
    {Kind::fdiv, "div", real_arithmetic, 1},
    {Kind::fdivp, "div", real_arithmetic, 1, 1},
    {Kind::fidiv, "div", integer_arithmetic, 1},
    {Kind::fdivr, "divr", real_arithmetic, 1},
    {Kind::fdivrp, "divr", real_arithmetic, 1, 1},
    {Kind::fidivr, "divr", integer_arithmetic, 1},

    {Kind::fcom, "compare", real, 1},
    {Kind::fcomp, "compare", real, 1, 1},
    {Kind::fcompp, "compare", real, 1, 2},
    {Kind::fcomi, "compare", flags_compare, 1},
    {Kind::fcomip, "compare", flags_compare, 1, 1},
    {Kind::fucom, "compare_unordered", real, 1},
    {Kind::fucomp, "compare_unordered", real, 1, 1},
    {Kind::fucompp, "compare_unordered", real, 1, 2},
    {Kind::fucomi, "compare_unordered", flags_compare, 1},
    {Kind::fucomip, "compare_unordered", flags_compare, 1, 1},
    {Kind::ficom, "compare", integer, 1},
    {Kind::ficomp, "compare", integer, 1, 1},
    {Kind::ftst, "tst", none, 1},
    {Kind::fxam, "xam", none, 1},
    {Kind::fcmovcc, "move_if", conditional_move, 1},

    {Kind::fabs, "abs", none, 1},
    {Kind::fchs, "chs", none, 1},
    {Kind::fsqrt, "sqrt", none, 1},
    {Kind::frndint, "rndint", none, 1},
    {Kind::fsin, "sin", none, 1},
    {Kind::fcos, "cos", none, 1},
    {Kind::f2xm1, "f2xm1", none, 1},
    {Kind::fscale, "scale", none, 2},
    {Kind::fprem, "prem", none, 2},
    {Kind::fprem1, "prem1", none, 2},
    {Kind::fpatan, "patan", none, 2, 0, -1},
    {Kind::fyl2x, "yl2x", none, 2, 0, -1},
    {Kind::fyl2xp1, "yl2xp1", none, 2, 0, -1},
    {Kind::fxtract, "xtract", none, 1, 0, 1},
    {Kind::fptan, "ptan", none, 1, 0, 1, ring},
    {Kind::fsincos, "sincos", none, 1, 0, 1, ring},

    {Kind::fldcw, "set_control_word", word_in, 0},
    {Kind::fnstcw, "control_word", word_out, 0},
    {Kind::fnstsw, "status_word", word_out, 0},
    {Kind::fnclex, "clex", none, 0},
    {Kind::fwait, "wait", none, 0},
    {Kind::fnop, "nop", none, 0},
    {Kind::feni8087_nop, "nop", none, 0},
    {Kind::fdisi8087_nop, "nop", none, 0},
    {Kind::fsetpm287_nop, "nop", none, 0},
    {Kind::fninit, "init", none, 0, 0, 0, ring},
    {Kind::ffree, "free", real, 0, 0, 0, ring},
    {Kind::ffreep, "free", real, 0, 1, 0, ring},
    {Kind::fincstp, "incstp", none, 0, 0, 0, ring},
    {Kind::fdecstp, "decstp", none, 0, 0, 0, ring},
    {Kind::fnstenv, "store_environment", image, 8, 0, 0, ring},
    {Kind::fldenv, "load_environment", image, 0, 0, 0, leavings},
    {Kind::fnsave, "save", image, 8, 0, 0, leavings},
    {Kind::frstor, "restore", image, 0, 0, 0, ring},
};

} // namespace

const X87Form* x87_form(const Operation& instruction) {
    if (!instruction.is_x87()) return nullptr;
    const X87Form* form = std::ranges::find(forms, instruction.kind, &X87Form::kind);
    return form == std::end(forms) ? nullptr : form;
}

std::optional<unsigned> x87_register(const Operation& instruction) {
    const X87Form* form = x87_form(instruction);
    if (form == nullptr || instruction.encoding.modrm.mod != 3) return std::nullopt;
    if (form->operands == none || form->operands == constant || form->operands == word_out) return std::nullopt;
    return instruction.encoding.modrm.rm;
}

} // namespace podlift::lifter
