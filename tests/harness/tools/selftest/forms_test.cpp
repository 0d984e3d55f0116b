#include <gmock/gmock.h>

#include <algorithm>
#include <set>
#include <sstream>

#include "harness/tools/selftest/form_cases.hpp"
#include "harness/tools/selftest/layout.hpp"

namespace podlift::harness::selftest {
namespace {

using ::testing::IsEmpty;

const std::vector<Form>& forms() {
    static const std::vector<Form> all = all_forms();
    return all;
}

// The decoder is asked to decode each opcode under each prefix.
std::set<std::string_view> mnemonics_in_scope() {
    std::set<std::string_view> found;
    for (const u8 prefix : {0x3e, 0x66, 0x67, 0xf2, 0xf3}) {
        for (unsigned word = 0; word < 0x10000; ++word) {
            const u8 opcode = word >> 8, modrm = word;
            if (modrm < 0xc0 && (modrm & 0xc7) != 0) continue;
            for (const Bytes& head : {Bytes{prefix, opcode, modrm}, Bytes{prefix, 0x0f, opcode, modrm}}) {
                Bytes bytes = head;
                bytes.resize(lifter::max_instruction_length);
                const auto instruction = lifter::decode(bytes, 0);
                if (instruction && instruction->is_supported()) found.insert(instruction->name());
            }
        }
    }
    return found;
}

TEST(Forms, EveryMnemonicInScopeHasOne) {
    const std::set<std::string_view> scope = mnemonics_in_scope();
    EXPECT_THAT(scope, ::testing::IsSupersetOf({"aaa", "cmpxchg8b", "fucomip", "pmaddwd", "jcxz", "salc", "cmovnle"}));

    std::set<std::string_view> missing = scope;
    for (const Form& form : forms()) {
        if (form.instruction) missing.erase(form.instruction->name());
    }
    EXPECT_THAT(missing, IsEmpty());
}

// A version of the decoder may file an instruction under another set, and so put it out of scope.
TEST(Forms, TheDecoderKnowsEveryInstructionOfIntelsManual) {
    std::istringstream listed(
        "aaa aad aam aas adc add and bound bsf bsr bswap bt btc btr bts call cbw cdq clc cld cmc cmp cmpsb cmpsd cmpsw "
        "cmpxchg cmpxchg8b cwd cwde daa das dec div enter idiv imul inc jb jbe jcxz jecxz jl jle jmp jnb jnbe jnl jnle "
        "jno jnp jns jnz jo jp js jz lahf lea leave lodsb lodsd lodsw loop loope loopne mov movsb movsd movsw movsx "
        "movzx mul neg nop not or pop popa popad popf popfd push pusha pushad pushf pushfd rcl rcr ret rol ror sahf "
        "sar "
        "sbb scasb scasd scasw setb setbe setl setle setnb setnbe setnl setnle setno setnp setns setnz seto setp sets "
        "setz shl shld shr shrd stc std stosb stosd stosw sub test xadd xchg xlat xor "
        "cmovb cmovbe cmovl cmovle cmovnb cmovnbe cmovnl cmovnle cmovno cmovnp cmovns cmovnz cmovo cmovp cmovs cmovz "
        "f2xm1 fabs fadd faddp fbld fbstp fchs fcmovb fcmovbe fcmove fcmovnb fcmovnbe fcmovne fcmovnu fcmovu fcom "
        "fcomi "
        "fcomip fcomp fcompp fcos fdecstp fdiv fdivp fdivr fdivrp ffree fiadd ficom ficomp fidiv fidivr fild fimul "
        "fincstp fist fistp fisub fisubr fld fld1 fldcw fldenv fldl2e fldl2t fldlg2 fldln2 fldpi fldz fmul fmulp "
        "fnclex "
        "fninit fnop fnsave fnstcw fnstenv fnstsw fpatan fprem fprem1 fptan frndint frstor fscale fsin fsincos fsqrt "
        "fst "
        "fstp fsub fsubp fsubr fsubrp ftst fucom fucomi fucomip fucomp fucompp fwait fxam fxch fxtract fyl2x fyl2xp1 "
        "emms movd movq packssdw packsswb packuswb paddb paddd paddsb paddsw paddusb paddusw paddw pand pandn pcmpeqb "
        "pcmpeqd pcmpeqw pcmpgtb pcmpgtd pcmpgtw pmaddwd pmulhw pmullw por pslld psllq psllw psrad psraw psrld psrlq "
        "psrlw psubb psubd psubsb psubsw psubusb psubusw psubw punpckhbw punpckhdq punpckhwd punpcklbw punpckldq "
        "punpcklwd pxor");
    const std::set<std::string_view> scope = mnemonics_in_scope();
    for (std::string name; listed >> name;) EXPECT_TRUE(scope.contains(name)) << name;
}

TEST(Forms, IncludeTheUndocumentedAliases) {
    // The opcode, and the reg field that makes it an alias.
    const std::pair<u8, u8> aliases[] = {{0x82, 0}, {0xd1, 6}, {0xf7, 1}, {0xd9, 3}, {0xdc, 2},
                                         {0xdd, 1}, {0xde, 2}, {0xdf, 0}, {0xdf, 1}, {0xdf, 3}};
    for (const auto& alias : aliases) {
        EXPECT_TRUE(std::ranges::any_of(forms(),
                                        [&](const Form& form) {
                                            return form.bytes.size() >= 2 && form.bytes[0] == alias.first &&
                                                   form.bytes[1] >> 3 == (030 | alias.second);
                                        }))
            << std::hex << +alias.first << " /" << +alias.second;
    }
}

std::string class_of(const x87::Float80& value) {
    const unsigned exponent = value.sign_exponent & 0x7fff;
    const bool has_integer_bit = value.significand >> 63 != 0;
    if (exponent == 0) return has_integer_bit ? "pseudo-denormal" : value.significand == 0 ? "zero" : "denormal";
    if (!has_integer_bit) return exponent == 0x7fff ? "pseudo-NaN" : "unnormal";
    if (exponent != 0x7fff) return "normal";
    return value.significand << 1 == 0 ? "infinity" : (value.significand >> 62 & 1) != 0 ? "quiet" : "signalling";
}

TEST(FormCases, MeetEveryOperandClassInEveryMode) {
    const Suite suite({Form({0xd8, 0xc1})}); // fadd st0, st1
    FormCases cases(suite.routines()[0], 1);
    std::set<std::pair<u16, std::string>> met;
    for (u64 index = 0; index < 40'000; ++index) {
        const x87::State& fpu = cases.make(index).cpu.fpu;
        const u16 mode = fpu.control & 0xf00;
        met.insert({mode, fpu.is_empty(0) ? "empty" : class_of(fpu.st(0))});
        if (fpu.occupied == 0xff) met.insert({mode, "full"});
        if ((fpu.control & 0x3f) != 0x3f) met.insert({mode, "unmasked"});
        ASSERT_EQ(fpu.status & ~fpu.control & 0x3f, 0) << "an exception is pending";
    }
    EXPECT_EQ(met.size(), 12 * (9 + 3));
}

TEST(FormCases, AimAcrossEveryKindOfPageBoundary) {
    const Suite suite({Form({0x89, 0x4c, 0xb3, 0x10})}); // mov [ebx+esi*4+0x10], ecx
    FormCases cases(suite.routines()[0], 1);
    std::set<Address> crossed;
    for (u64 index = 0; index < 5000; ++index) {
        const Cpu& cpu = cases.make(index).cpu;
        const Address address = cpu.ebx + cpu.esi * 4 + 0x10;
        if (address % page_size > page_size - 4) crossed.insert((address + 4) & ~(page_size - 1));
    }
    EXPECT_THAT(crossed, ::testing::IsSupersetOf(std::vector<Address>{0, data_pages, data_pages + page_size,
                                                                      read_only_page, read_only_page + page_size}));
}

} // namespace
} // namespace podlift::harness::selftest
