#pragma once

#include "support/types.hpp"

namespace podlift::lifter {

// The decoder gives a mnemonic the kind of the same name. A keyword of C++ has an underscore after it.
// clang-format off
#define PODLIFT_KINDS                                                                                                  \
    /* Each of these stands for several mnemonics, which differ in their condition or width. */                        \
    jcc, setcc, cmovcc, fcmovcc, movs, cmps, stos, lods, scas, ins, outs, pushf, popf, iret,                           \
    /* Moves and the stack */                                                                                          \
    mov, movzx, movsx, lea, cbw, cwde, cwd, cdq, xchg, xadd, cmpxchg, cmpxchg8b, bswap, xlat, nop, pause, push, pop,   \
    pusha, pushad, popa, popad, enter, leave, lds, les, lfs, lgs, lss,                                                 \
    /* Arithmetic, logic and flags */                                                                                  \
    add, adc, sub, sbb, inc, dec, neg, cmp, mul, imul, div, idiv, daa, das, aaa, aas, aam, aad, and_, or_, xor_, not_, \
    test, shl, shr, sar, shld, shrd, rol, ror, rcl, rcr, bsf, bsr, bt, bts, btr, btc, clc, stc, cmc, cld, std, lahf,   \
    sahf, salc,                                                                                                        \
    /* Transfers and traps */                                                                                          \
    jmp, call, ret, jcxz, jecxz, loop, loope, loopne, int_, int1, int3, into, bound, ud0, ud1, ud2, syscall, sysenter, \
    /* The processor and the system */                                                                                 \
    cpuid, rdtsc, rdpmc, arpl, lar, lsl, sgdt, sidt, sldt, smsw, str, verr, verw, cli, sti, lgdt, lidt, lldt, lmsw,    \
    ltr, clts, hlt, in, out, invd, invlpg, wbinvd, rdmsr, wrmsr, rsm, sysexit,                                         \
    /* The x87 */                                                                                                      \
    fld, fild, fbld, fld1, fldz, fldpi, fldl2t, fldl2e, fldlg2, fldln2, fst, fstp, fstpnce, fist, fistp, fbstp, fxch,  \
    fadd, faddp, fiadd, fsub, fsubp, fisub, fsubr, fsubrp, fisubr, fmul, fmulp, fimul, fdiv, fdivp, fidiv, fdivr,      \
    fdivrp, fidivr, fcom, fcomp, fcompp, fcomi, fcomip, fucom, fucomp, fucompp, fucomi, fucomip, ficom, ficomp, ftst,  \
    fxam, fabs, fchs, fsqrt, frndint, fsin, fcos, f2xm1, fscale, fprem, fprem1, fpatan, fyl2x, fyl2xp1, fxtract,       \
    fptan, fsincos, fldcw, fnstcw, fnstsw, fnclex, fwait, fnop, feni8087_nop, fdisi8087_nop, fsetpm287_nop, fninit,    \
    ffree, ffreep, fincstp, fdecstp, fnstenv, fldenv, fnsave, frstor,                                                  \
    /* MMX */                                                                                                          \
    emms, movd, movq, pand, pandn, por, pxor, pcmpeqb, pcmpeqw, pcmpeqd, pcmpgtb, pcmpgtw, pcmpgtd, paddb, paddw,      \
    paddd, paddsb, paddsw, paddusb, paddusw, psubb, psubw, psubd, psubsb, psubsw, psubusb, psubusw, psllw, pslld,      \
    psllq, psrlw, psrld, psrlq, psraw, psrad, packsswb, packssdw, packuswb, punpcklbw, punpcklwd, punpckldq,           \
    punpckhbw, punpckhwd, punpckhdq, pmullw, pmulhw, pmaddwd
// clang-format on

// What an instruction does. Most instructions of later processors are `other`.
enum class Kind : u16 { other, PODLIFT_KINDS };

// Kinds that are often treated alike.
enum class Category : u8 {
    other,
    move,
    arithmetic,
    decimal,
    logical,
    shift,
    rotate,
    bit,
    flag,
    string,
    push,
    pop,
    jump,
    branch,
    call,
    ret,
    interrupt,
    port,
};

// Conditions are numbered as in the opcodes. Each odd one is the opposite of the one before.
enum class Condition : u8 { o, no, b, ae, e, ne, be, a, s, ns, p, np, l, ge, le, g };

constexpr Condition opposite(Condition condition) { return Condition{static_cast<u8>(static_cast<u8>(condition) ^ 1)}; }

constexpr bool holds(Condition condition, const auto& flags) {
    const bool is_less = flags.sf != flags.of;
    const bool tests[] = {flags.of, flags.cf, flags.zf, flags.cf || flags.zf,
                          flags.sf, flags.pf, is_less,  is_less || flags.zf};
    const auto code = static_cast<unsigned>(condition);
    return tests[code / 2] != (code % 2 != 0);
}

} // namespace podlift::lifter
