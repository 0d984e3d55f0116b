#include <fmt/format.h>

#include "harness/mutate/fault.hpp"
#include "harness/mutate/known_bits.hpp"
#include "lifter/decode/flag_effect.hpp"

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

void add_condition_faults(const KnownBits& known, const Instruction& instruction, std::vector<Fault>& faults) {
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
        add("threshold", order.threshold | (*code & 1));
        if (has_signedness(known, instruction)) add("signedness", order.signedness | (*code & 1));
    }
}

} // namespace podlift::harness
