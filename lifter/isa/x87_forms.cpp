#include "lifter/isa/x87_forms.hpp"

#include <algorithm>

namespace podlift::lifter {
namespace {

using enum X87Form::Operands;
using enum X87Form::Needs;

// fcompp and fucompp count as `real`: their encoding names st(1).
constexpr X87Form forms[] = {
    {ZYDIS_MNEMONIC_FLD, "push", real, 0, 0, 1},
    {ZYDIS_MNEMONIC_FILD, "push", integer, 0, 0, 1},
    {ZYDIS_MNEMONIC_FBLD, "push", bcd, 0, 0, 1},
    {ZYDIS_MNEMONIC_FLD1, "one", constant, 0, 0, 1},
    {ZYDIS_MNEMONIC_FLDZ, "zero", constant, 0, 0, 1},
    {ZYDIS_MNEMONIC_FLDPI, "pi", constant, 0, 0, 1},
    {ZYDIS_MNEMONIC_FLDL2T, "l2t", constant, 0, 0, 1},
    {ZYDIS_MNEMONIC_FLDL2E, "l2e", constant, 0, 0, 1},
    {ZYDIS_MNEMONIC_FLDLG2, "lg2", constant, 0, 0, 1},
    {ZYDIS_MNEMONIC_FLDLN2, "ln2", constant, 0, 0, 1},
    {ZYDIS_MNEMONIC_FST, "store", real, 1},
    {ZYDIS_MNEMONIC_FSTP, "store", real, 1, 1},
    {ZYDIS_MNEMONIC_FSTPNCE, "store_unchecked", real, 1, 1},
    {ZYDIS_MNEMONIC_FIST, "store", integer, 1},
    {ZYDIS_MNEMONIC_FISTP, "store", integer, 1, 1},
    {ZYDIS_MNEMONIC_FBSTP, "store", bcd, 1, 1},
    {ZYDIS_MNEMONIC_FXCH, "xch", real, 1},

    {ZYDIS_MNEMONIC_FADD, "add", real_arithmetic, 1},
    {ZYDIS_MNEMONIC_FADDP, "add", real_arithmetic, 1, 1},
    {ZYDIS_MNEMONIC_FIADD, "add", integer_arithmetic, 1},
    {ZYDIS_MNEMONIC_FSUB, "sub", real_arithmetic, 1},
    {ZYDIS_MNEMONIC_FSUBP, "sub", real_arithmetic, 1, 1},
    {ZYDIS_MNEMONIC_FISUB, "sub", integer_arithmetic, 1},
    {ZYDIS_MNEMONIC_FSUBR, "subr", real_arithmetic, 1},
    {ZYDIS_MNEMONIC_FSUBRP, "subr", real_arithmetic, 1, 1},
    {ZYDIS_MNEMONIC_FISUBR, "subr", integer_arithmetic, 1},
    {ZYDIS_MNEMONIC_FMUL, "mul", real_arithmetic, 1},
    {ZYDIS_MNEMONIC_FMULP, "mul", real_arithmetic, 1, 1},
    {ZYDIS_MNEMONIC_FIMUL, "mul", integer_arithmetic, 1},
    {ZYDIS_MNEMONIC_FDIV, "div", real_arithmetic, 1},
    {ZYDIS_MNEMONIC_FDIVP, "div", real_arithmetic, 1, 1},
    {ZYDIS_MNEMONIC_FIDIV, "div", integer_arithmetic, 1},
    {ZYDIS_MNEMONIC_FDIVR, "divr", real_arithmetic, 1},
    {ZYDIS_MNEMONIC_FDIVRP, "divr", real_arithmetic, 1, 1},
    {ZYDIS_MNEMONIC_FIDIVR, "divr", integer_arithmetic, 1},

    {ZYDIS_MNEMONIC_FCOM, "compare", real, 1},
    {ZYDIS_MNEMONIC_FCOMP, "compare", real, 1, 1},
    {ZYDIS_MNEMONIC_FCOMPP, "compare", real, 1, 2},
    {ZYDIS_MNEMONIC_FCOMI, "compare", flags_compare, 1},
    {ZYDIS_MNEMONIC_FCOMIP, "compare", flags_compare, 1, 1},
    {ZYDIS_MNEMONIC_FUCOM, "compare_unordered", real, 1},
    {ZYDIS_MNEMONIC_FUCOMP, "compare_unordered", real, 1, 1},
    {ZYDIS_MNEMONIC_FUCOMPP, "compare_unordered", real, 1, 2},
    {ZYDIS_MNEMONIC_FUCOMI, "compare_unordered", flags_compare, 1},
    {ZYDIS_MNEMONIC_FUCOMIP, "compare_unordered", flags_compare, 1, 1},
    {ZYDIS_MNEMONIC_FICOM, "compare", integer, 1},
    {ZYDIS_MNEMONIC_FICOMP, "compare", integer, 1, 1},
    {ZYDIS_MNEMONIC_FTST, "tst", none, 1},
    {ZYDIS_MNEMONIC_FXAM, "xam", none, 1},
    {ZYDIS_MNEMONIC_FCMOVB, "move_if", conditional_move, 1},
    {ZYDIS_MNEMONIC_FCMOVE, "move_if", conditional_move, 1},
    {ZYDIS_MNEMONIC_FCMOVBE, "move_if", conditional_move, 1},
    {ZYDIS_MNEMONIC_FCMOVU, "move_if", conditional_move, 1},
    {ZYDIS_MNEMONIC_FCMOVNB, "move_if", conditional_move, 1},
    {ZYDIS_MNEMONIC_FCMOVNE, "move_if", conditional_move, 1},
    {ZYDIS_MNEMONIC_FCMOVNBE, "move_if", conditional_move, 1},
    {ZYDIS_MNEMONIC_FCMOVNU, "move_if", conditional_move, 1},

    {ZYDIS_MNEMONIC_FABS, "abs", none, 1},
    {ZYDIS_MNEMONIC_FCHS, "chs", none, 1},
    {ZYDIS_MNEMONIC_FSQRT, "sqrt", none, 1},
    {ZYDIS_MNEMONIC_FRNDINT, "rndint", none, 1},
    {ZYDIS_MNEMONIC_FSIN, "sin", none, 1},
    {ZYDIS_MNEMONIC_FCOS, "cos", none, 1},
    {ZYDIS_MNEMONIC_F2XM1, "f2xm1", none, 1},
    {ZYDIS_MNEMONIC_FSCALE, "scale", none, 2},
    {ZYDIS_MNEMONIC_FPREM, "prem", none, 2},
    {ZYDIS_MNEMONIC_FPREM1, "prem1", none, 2},
    {ZYDIS_MNEMONIC_FPATAN, "patan", none, 2, 0, -1},
    {ZYDIS_MNEMONIC_FYL2X, "yl2x", none, 2, 0, -1},
    {ZYDIS_MNEMONIC_FYL2XP1, "yl2xp1", none, 2, 0, -1},
    {ZYDIS_MNEMONIC_FXTRACT, "xtract", none, 1, 0, 1},
    {ZYDIS_MNEMONIC_FPTAN, "ptan", none, 1, 0, 1, ring},
    {ZYDIS_MNEMONIC_FSINCOS, "sincos", none, 1, 0, 1, ring},

    {ZYDIS_MNEMONIC_FLDCW, "set_control_word", word_in, 0},
    {ZYDIS_MNEMONIC_FNSTCW, "control_word", word_out, 0},
    {ZYDIS_MNEMONIC_FNSTSW, "status_word", word_out, 0},
    {ZYDIS_MNEMONIC_FNCLEX, "clex", none, 0},
    {ZYDIS_MNEMONIC_FWAIT, "wait", none, 0},
    {ZYDIS_MNEMONIC_FNOP, "nop", none, 0},
    {ZYDIS_MNEMONIC_FENI8087_NOP, "nop", none, 0},
    {ZYDIS_MNEMONIC_FDISI8087_NOP, "nop", none, 0},
    {ZYDIS_MNEMONIC_FSETPM287_NOP, "nop", none, 0},
    {ZYDIS_MNEMONIC_FNINIT, "init", none, 0, 0, 0, ring},
    {ZYDIS_MNEMONIC_FFREE, "free", real, 0, 0, 0, ring},
    {ZYDIS_MNEMONIC_FFREEP, "free", real, 0, 1, 0, ring},
    {ZYDIS_MNEMONIC_FINCSTP, "incstp", none, 0, 0, 0, ring},
    {ZYDIS_MNEMONIC_FDECSTP, "decstp", none, 0, 0, 0, ring},
    {ZYDIS_MNEMONIC_FNSTENV, "store_environment", image, 8, 0, 0, ring},
    {ZYDIS_MNEMONIC_FLDENV, "load_environment", image, 0, 0, 0, leavings},
    {ZYDIS_MNEMONIC_FNSAVE, "save", image, 8, 0, 0, leavings},
    {ZYDIS_MNEMONIC_FRSTOR, "restore", image, 0, 0, 0, ring},
};

} // namespace

const X87Form* x87_form(const Instruction& instruction) {
    if (!instruction.is_x87()) return nullptr;
    const X87Form* form = std::ranges::find(forms, instruction.mnemonic(), &X87Form::mnemonic);
    return form == std::end(forms) ? nullptr : form;
}

std::optional<unsigned> x87_register(const Instruction& instruction) {
    const X87Form* form = x87_form(instruction);
    if (form == nullptr || instruction.info.raw.modrm.mod != 3) return std::nullopt;
    if (form->operands == none || form->operands == constant || form->operands == word_out) return std::nullopt;
    return instruction.info.raw.modrm.rm;
}

} // namespace podlift::lifter
