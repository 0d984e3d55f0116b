#include "harness/tools/cycles/timings.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace podlift::harness::cycles {
namespace {

using lifter::Kind;

using enum Form;
using enum Pairing;
using enum X87Role;

constexpr IntegerTiming integer_timings[] = {
    {"mov", segment_register, never, {1}},
    {"mov-to-segment", any, never, {2}},
    {"mov lea nop pause", any, either, {1}},
    {"push", segment_register, never, {1}},
    {"push", memory, never, {2}},
    {"pop", segment_register, never, {3}},
    {"pop", memory, never, {3}},
    {"push pop", any, either, {1}},
    {"add sub and or xor inc dec", writes_memory, either, {3}},
    {"add sub and or xor inc dec cmp", any, either, {1}, {2}},
    {"adc sbb", writes_memory, u_only, {3}},
    {"adc sbb", any, u_only, {1}, {2}},
    {"test", accumulator, either, {1}},
    {"test", immediate, never, {1}, {2}},
    {"test", any, either, {1}, {2}},
    {"neg not", any, never, {1}, {3}},

    {"shl shr sar rol ror", by_cl, never, {4}, {5}},
    {"shl shr sar", any, u_only, {1}, {3}},
    {"rol ror rcl rcr", by_one, u_only, {1}, {3}},
    {"rol ror", any, never, {1}, {3}},
    {"rcl rcr", by_cl, never, {7}, {9}},
    {"rcl rcr", any, never, {8}, {10}},
    {"shld shrd", any, never, {4}, {5}},

    {"mul imul", bits8, never, {11}},
    {"mul imul", bits16, never, {11}},
    {"mul imul", any, never, {9}},
    {"div", bits8, never, {17}},
    {"div", bits16, never, {25}},
    {"div", any, never, {41}},
    {"idiv", bits8, never, {22}},
    {"idiv", bits16, never, {30}},
    {"idiv", any, never, {46}},

    {"bt", immediate, never, {4}},
    {"bt", any, never, {4}, {9}},
    {"bts btr btc", immediate, never, {7}, {8}},
    {"bts btr btc", any, never, {7}, {14}},
    {"bsf bsr", any, never, {7, 73}},
    {"bswap", any, never, {1}},
    {"setcc", any, never, {1}, {2}},
    {"xchg", accumulator, never, {2}},
    {"xchg", any, never, {3}, {16}},
    {"movzx movsx cbw cwde", any, never, {3}},
    {"cwd cdq lahf sahf clc stc cmc cld std", any, never, {2}},
    {"xlat lds les lfs lgs lss", any, never, {4}},
    {"pusha pushad popa popad", any, never, {5}},
    {"pushf pushfd", any, never, {3, 5}},
    {"popf popfd", any, never, {4, 6}},
    {"leave daa das aaa aas", any, never, {3}},
    {"aad", any, never, {10}},
    {"aam", any, never, {18}},
    {"enter", any, never, {15}},
    {"bound", any, never, {8}},
    {"salc", any, never, {2}},
    {"into xadd", any, never, {4}},
    {"arpl", any, never, {7}},
    {"cmpxchg", any, never, {10}},
    {"cpuid", any, never, {13, 16}},
    {"rdtsc", any, never, {6, 13}},

    {"jmp call", indirect, never, {2}},
    {"jmp call jcc", any, v_only, {1}},
    {"ret", immediate, never, {3}},
    {"ret", any, never, {2}},
    {"loop loope loopne", any, never, {5}, {5}, 0, 10},
    {"jcxz jecxz", any, never, {4}, {4}, 0, 11},

    {"movsb movsw movsd", repeated, never, {12}, {12}, 1},
    {"stosb stosw stosd", repeated, never, {10}, {10}, 1},
    {"lodsb lodsw lodsd", repeated, never, {7}, {7}, 3},
    {"scasb scasw scasd", repeated, never, {9}, {9}, 4},
    {"cmpsb cmpsw cmpsd", repeated, never, {8}, {8}, 4},
    {"lodsb lodsw lodsd", any, never, {2}},
    {"stosb stosw stosd", any, never, {3}},
    {"movsb movsw movsd scasb scasw scasd", any, never, {4}},
    {"cmpsb cmpsw cmpsd", any, never, {5}},
};

constexpr X87Timing x87_timings[] = {
    {"fld", bits80, compute, {3}},
    {"fld fchs fabs", any, compute, {1}, 0, 0, true},
    {"fild", any, compute, {3}, 2, 2},
    {"fbld", any, compute, {48, 58}},
    {"fldz fld1", any, compute, {2}},
    {"fldpi fldl2e fldl2t fldlg2 fldln2", any, compute, {5}, 2, 2},
    {"fstp", bits80, store, {3}},
    {"fst fstp", memory, store, {2}},
    {"fst fstp fstpnce", any, copy, {1}},
    {"fist fistp", any, store, {6}},
    {"fbstp", any, store, {148, 154}},
    {"fxch", any, exchange, {1}},

    {"fadd faddp fsub fsubp fsubr fsubrp", any, compute, {3}, 2, 2, true},
    {"fmul fmulp", any, multiply, {3}, 2, 2, true},
    {"fdiv fdivp fdivr fdivrp", any, divide, {39}, 38, 2, true},
    {"fiadd fisub fisubr fimul", any, compute, {6}, 2, 2},
    {"fidiv fidivr", any, divide, {42}, 38, 2},
    {"fsqrt", any, long_compute, {70}, 69, 2},
    {"fcom fcomp fcompp fucom fucomp fucompp", any, control, {1}, 0, 0, true},
    {"ficom ficomp", any, control, {4}},
    {"ftst", any, control, {1}},
    {"fxam", any, control, {17, 21}, 4},

    {"frndint", any, compute, {9, 20}},
    {"fxtract", any, compute, {12, 66}},
    {"fscale", any, compute, {20, 32}, 5},
    {"fprem", any, compute, {16, 64}, 2, 2},
    {"fprem1", any, compute, {20, 70}, 2, 2},
    {"fsin fcos", any, compute, {65, 100}, 2, 2},
    {"fsincos", any, compute, {89, 112}, 2, 2},
    {"fpatan", any, compute, {112, 134}, 2, 2},
    {"f2xm1", any, compute, {53, 59}, 2, 2},
    {"fyl2x", any, compute, {103}, 2, 2},
    {"fyl2xp1", any, compute, {105}, 2, 2},
    {"fptan", any, long_compute, {120, 147}, 36},

    {"fnop fwait feni8087_nop fdisi8087_nop fsetpm287_nop", any, control, {1}},
    {"fnstcw ffree ffreep fincstp fdecstp", any, control, {2}},
    {"fnstsw", any, control, {6}, 0, 0, false, 4},
    {"fldcw", any, control, {8}},
    {"fnclex", any, control, {6, 9}},
    {"fninit", any, control, {12, 22}},
    {"fldenv", any, control, {32}},
    {"fnstenv", any, control, {48}},
    {"frstor", any, control, {70, 95}},
    {"fnsave", any, control, {124, 300}},
};

constexpr MmxTiming mmx_timings[] = {
    {"movd movq pand pandn por pxor pcmpeqb pcmpeqw pcmpeqd pcmpgtb pcmpgtw pcmpgtd", MmxUnit::adder, either, 1},
    {"paddb paddw paddd paddsb paddsw paddusb paddusw", MmxUnit::adder, either, 1},
    {"psubb psubw psubd psubsb psubsw psubusb psubusw", MmxUnit::adder, either, 1},
    {"psllw pslld psllq psrlw psrld psrlq psraw psrad packsswb packssdw packuswb", MmxUnit::shifter, either, 1},
    {"punpcklbw punpcklwd punpckldq punpckhbw punpckhwd punpckhdq", MmxUnit::shifter, either, 1},
    {"pmullw pmulhw pmaddwd", MmxUnit::multiplier, either, 3},
    {"emms", MmxUnit::adder, never, 1},
};

bool has_form(const lifter::Operation& instruction, Form form) {
    const auto operands = instruction.visible();
    const u8 opcode = instruction.encoding.opcode;
    switch (form) {
    case any: return true;
    case writes_memory: return operands.front().is_memory();
    case segment_register: return std::ranges::any_of(operands, &lifter::Register::is_segment, &lifter::Operand::reg);
    case immediate: return instruction.encoding.immediates[0].bits != 0;
    case accumulator: return (opcode & 0xfe) == 0xa8 || (opcode & 0xf8) == 0x90;
    case by_one: return operands.back().is_immediate() && operands.back().value == 1;
    case by_cl: return operands.back().is_register();
    case bits8: return operands.front().bits == 8;
    case bits16: return operands.front().bits == 16;
    case bits80: return operands.front().is_memory() && operands.front().bits == 80;
    case memory: return instruction.visible_memory() != nullptr;
    case indirect: return !instruction.direct_target();
    case repeated: return instruction.is_repeated();
    }
    return false;
}

std::string_view row_name(const lifter::Operation& instruction) {
    if (instruction.kind == Kind::setcc) return "setcc";
    if (instruction.kind == Kind::jcc) return "jcc";
    if (instruction.kind == Kind::mov && instruction.operands[0].reg.is_segment()) return "mov-to-segment";
    return instruction.name();
}

template <class Row, std::size_t size>
const Row* first_fit(const Row (&rows)[size], const lifter::Operation& instruction) {
    const std::string word = fmt::format(" {} ", row_name(instruction));
    for (const Row& row : rows) {
        if (fmt::format(" {} ", row.mnemonics).find(word) == std::string::npos) continue;
        if constexpr (requires { row.form; }) {
            if (!has_form(instruction, row.form)) continue;
        }
        return &row;
    }
    return nullptr;
}

} // namespace

const IntegerTiming* integer_timing(const lifter::Operation& instruction) {
    if (instruction.is_far || instruction.flow() == lifter::Flow::stop) return nullptr;
    return first_fit(integer_timings, instruction);
}

const X87Timing* x87_timing(const lifter::Operation& instruction) { return first_fit(x87_timings, instruction); }

const MmxTiming* mmx_timing(const lifter::Operation& instruction) { return first_fit(mmx_timings, instruction); }

} // namespace podlift::harness::cycles
