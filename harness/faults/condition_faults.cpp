#include <fmt/format.h>

#include "harness/faults/fault.hpp"
#include "harness/faults/known_bits.hpp"
#include "lifter/isa/flag_effect.hpp"

namespace podlift::harness {
namespace {

using lifter::Instruction;

// As the opcodes number them. Each odd code is the opposite of the one before.
enum Code : unsigned { below = 2, below_or_equal = 6, less = 12, less_or_equal = 14 };

constexpr const char* code_names[] = {"o", "no", "b", "ae", "e", "ne", "be", "a",
                                      "s", "ns", "p", "np", "l", "ge", "le", "g"};

bool holds(unsigned code, const Flags& f) {
    const bool conditions[] = {f.of, f.cf, f.zf, f.cf || f.zf, f.sf, f.pf, f.sf != f.of, f.zf || f.sf != f.of};
    return conditions[code / 2] != ((code & 1) != 0);
}

// Of jcc, setcc and cmovcc.
std::optional<unsigned> code_of(const Instruction& instruction) {
    const unsigned row = instruction.info.opcode >> 4;
    const bool has_one = instruction.info.opcode_map == ZYDIS_OPCODE_MAP_DEFAULT
                             ? row == 7
                             : instruction.info.opcode_map == ZYDIS_OPCODE_MAP_0F && (row == 4 || row == 8 || row == 9);
    return has_one ? std::optional(instruction.info.opcode & 15U) : std::nullopt;
}

// Not after a comparison on the x87, nor one of values that cannot be negative.
bool has_signedness(const KnownBits& known, const Instruction& instruction) {
    const Instruction* setter = known.predecessor(instruction);
    while (setter != nullptr && (flag_effect(*setter).defines & eflags::zf) == 0) setter = known.predecessor(*setter);
    if (setter == nullptr) return true;
    if (setter->mnemonic() == ZYDIS_MNEMONIC_CMP)
        return known.may_be_negative(*setter, 0) || known.may_be_negative(*setter, 1);
    return !setter->is_x87() && setter->mnemonic() != ZYDIS_MNEMONIC_SAHF;
}

bool is_same(const ZydisDecodedOperand& a, const ZydisDecodedOperand& b) {
    if (a.type != b.type) return false;
    if (a.type == ZYDIS_OPERAND_TYPE_REGISTER) return a.reg.value == b.reg.value;
    if (a.type == ZYDIS_OPERAND_TYPE_IMMEDIATE)
        return static_cast<u32>(a.imm.value.u) == static_cast<u32>(b.imm.value.u);
    return a.mem.segment == b.mem.segment && a.mem.base == b.mem.base && a.mem.index == b.mem.index &&
           a.mem.scale == b.mem.scale && a.mem.disp.value == b.mem.disp.value;
}

// `cmp a, b` and then, on some condition, `mov a, b`: when the two are equal, either way gives the same.
bool picks_an_extreme(const lifter::Program& program, const KnownBits& known, const Instruction& instruction) {
    const Instruction* const compare = known.predecessor(instruction);
    if (compare == nullptr || compare->mnemonic() != ZYDIS_MNEMONIC_CMP) return false;
    const Instruction* move = &instruction;
    if (instruction.info.meta.category != ZYDIS_CATEGORY_CMOV) {
        const lifter::Site* const skipped = program.find(instruction.next());
        if (skipped == nullptr || !skipped->instruction || skipped->patched_immediate) return false;
        move = &*skipped->instruction;
        if (move->mnemonic() != ZYDIS_MNEMONIC_MOV || instruction.direct_target() != move->next()) return false;
    }
    const auto are = [&](std::size_t first, std::size_t second) {
        return is_same(compare->operands[first], move->operands[0]) &&
               is_same(compare->operands[second], move->operands[1]);
    };
    return !program.sites.at(compare->address).patched_immediate &&
           move->operands[0].size == compare->operands[0].size && (are(0, 1) || are(1, 0));
}

Tamper testing_instead(const Instruction& instruction, unsigned code, unsigned other) {
    const auto mislead = [code, other](Flags& flags) {
        const bool wanted = holds(other, flags);
        if (holds(code, flags) == wanted) return false;
        for (unsigned bits = 0; holds(code, flags) != wanted; ++bits) {
            flags.cf = flags.zf = flags.sf = flags.pf = (bits & 1) != 0;
            flags.of = (bits & 2) != 0;
        }
        return true;
    };
    return {instruction, mislead, true};
}

} // namespace

void add_condition_faults(const lifter::Program& program, const KnownBits& known, const Instruction& instruction,
                          std::vector<Fault>& faults) {
    const auto code = code_of(instruction);
    if (!code || instruction.direct_target() == instruction.next()) return;
    const auto add = [&](const char* kind, unsigned other) {
        faults.push_back({kind,
                          fmt::format("tests for `{}` instead of `{}`", code_names[other], code_names[*code]),
                          {testing_instead(instruction, *code, other)}});
    };
    add("inverted", *code ^ 1);

    struct Neighbours {
        Code code, threshold, signedness;
    };
    constexpr Neighbours orders[] = {{below, below_or_equal, less},
                                     {below_or_equal, below, less_or_equal},
                                     {less, less_or_equal, below},
                                     {less_or_equal, less, below_or_equal}};
    for (const Neighbours& order : orders) {
        if (order.code != (*code & ~1U)) continue;
        if (!picks_an_extreme(program, known, instruction)) add("threshold", order.threshold | (*code & 1));
        if (has_signedness(known, instruction)) add("signedness", order.signedness | (*code & 1));
    }
}

} // namespace podlift::harness
