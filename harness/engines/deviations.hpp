#pragma once

#include <array>
#include <cstddef>

#include "support/types.hpp"

// Everything in which the harness answers for an oracle. docs/oracles.md gives the evidence for each.
namespace podlift::harness {

enum class Deviation {
    x87_status,
    x87_stack_fault,
    x87_empty_destination,
    x87_odd_operand,
    x87_unmasked,
    transcendental,
    remainder,
    scale,
    extract,
    bcd_store,
    constant,
    stack_rotation,
    environment,
    control_word,
    compare_flags,
    mmx_exponent,
    emms,
    test_alias,
    protection,
    split_store,
    late_fault,
    hint_nop,
    return_pops,
    enter,
    iret,
    push_order,
    locked_neg,
    needless_access,
    bit_scan,
    native_transcendental,
    native_pointers,
    native_selector_push,
    native_bit_scan,
    native_partial_access,
};

struct DeviationInfo {
    const char* name;
    const char* what;
};

inline constexpr DeviationInfo deviations[] = {
    {"x87-status", "Unicorn keeps no x87 exception flags or C1"},
    {"x87-stack-fault", "Unicorn does not notice x87 stack overflow or underflow"},
    {"x87-empty-destination", "Unicorn leaves a register tagged empty after fst into it"},
    {"x87-odd-operand", "Unicorn mishandles signalling NaNs, unsupported encodings and negative roots"},
    {"x87-unmasked", "Unicorn raises no unmasked x87 exception"},
    {"transcendental", "Unicorn computes transcendentals in double"},
    {"fprem", "Unicorn computes fprem and fprem1 in double"},
    {"fscale", "Unicorn rounds fscale to the precision control"},
    {"fxtract", "Unicorn's fxtract is wrong for denormals, infinities and NaNs"},
    {"fbstp", "Unicorn's fbstp loses -0 and the indefinite"},
    {"x87-constant", "Unicorn ignores the rounding mode when it loads a constant"},
    {"x87-rotation", "Unicorn's fincstp and fdecstp clear C0, C2 and C3"},
    {"x87-environment", "Unicorn's fnstenv, fnsave and their loads differ in masks, padding and status"},
    {"x87-control-word", "Unicorn keeps the control word's reserved bits"},
    {"fcomi-flags", "Unicorn's fcomi does not clear OF, SF and AF"},
    {"mmx-exponent", "Unicorn does not set the exponent of an MMX register that it writes"},
    {"emms", "Unicorn's emms does not reset TOP"},
    {"test-alias", "Unicorn refuses the second encoding of test"},
    {"protection", "Unicorn allows port access, and stores through cs"},
    {"split-store", "Unicorn does the first part of a store that runs into a page that refuses it"},
    {"late-fault", "Unicorn carries on with some instructions after their memory access was refused"},
    {"hint-nop", "Unicorn refuses some of the reserved encodings of nop"},
    {"return-pops", "Unicorn takes the operand of ret as signed"},
    {"enter", "Unicorn's enter does not probe the new frame, and with 16 bits sets all of ebp"},
    {"iret", "Unicorn's iret lets user mode enter virtual-8086 mode"},
    {"pusha-order", "Unicorn's pusha stores its last register first"},
    {"locked-neg", "Unicorn's lock neg sets the wrong flags"},
    {"needless-access", "Unicorn's punpckl reads 8 bytes for 4, and its arpl stores what it has not changed"},
    {"bit-scan", "Unicorn runs rep bsf as tzcnt, and rep bsr as lzcnt"},
    {"native-transcendental", "the host's transcendental was within Intel's tolerance of ours, and replaced"},
    {"native-pointers", "the host's last-instruction pointers in a stored x87 environment were cleared"},
    {"native-selector-push", "the host had left the upper half of a pushed selector's slot, and it was cleared"},
    {"native-bit-scan", "the host ran rep bsf or rep bsr without the prefix that makes it tzcnt or lzcnt"},
    {"native-partial-access", "an operand that is only partly there faulted before the host could use that part"},
};
static_assert(std::size(deviations) == static_cast<std::size_t>(Deviation::native_partial_access) + 1);

// How often each was corrected.
struct Corrections {
    std::array<u64, std::size(deviations)> counts{};

    u64& operator[](Deviation deviation) { return counts[static_cast<std::size_t>(deviation)]; }

    Corrections& operator+=(const Corrections& other) {
        for (std::size_t i = 0; i < counts.size(); ++i) counts[i] += other.counts[i];
        return *this;
    }
};

} // namespace podlift::harness
